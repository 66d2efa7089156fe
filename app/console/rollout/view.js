// The versions of a model's name, the aliases that point at them, and their trials.

import { call, path } from "../api/client.js";
import { may } from "../api/session.js";
import { eventTable, trialTerms } from "../events/sentences.js";
import { comparison } from "../model/comparison.js";
import { card, later } from "../ui/blocks.js";
import { button } from "../ui/controls.js";
import { confirmed } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { count, modelTitle } from "../ui/format.js";
import { go, modelLink } from "../ui/links.js";
import { aliasForm } from "./alias-form.js";
import { endTrial, point, removeAlias, rollBack } from "./changes.js";
import { trialSides } from "./sides.js";
import { rolloutState } from "./state.js";

export async function versionsView(model, signal) {
  const { versions, aliases, history } = await rolloutState(model, signal);
  const setter = may("write") ? aliasForm(model, versions) : null;
  const about =
    "A client that asks for name@alias gets the version that it points at. A bare name means production.";
  return [
    card(
      "Aliases",
      about,
      aliases.length > 0
        ? aliases.map(aliasRow)
        : h("p", "This name has no alias yet."),
      setter?.element,
    ),
    aliases
      .filter(({ trial }) => trial)
      .map((state) => trialCard(state, versions, setter, signal)),
    history.length > 0 && card("History", null, eventTable("History", history)),
    comparison("Versions", versions),
    may("write") && deletion(model.name, versions, aliases),
  ];
}

function aliasRow(state) {
  const { alias, holder, trial, previous } = state;
  const control = (text, change) =>
    button("button", text, () => change(state), { "aria-label": `${text} ${alias}` });
  return h(
    "div.row.apart.alias",
    h(
      "p",
      [h("code", `${holder.name}@${alias}`), " is "],
      h("a", { href: modelLink(holder.id) }, modelTitle(holder)),
      trial && `, and is trying version ${trial.version}`,
    ),
    may("write") &&
      h(
        "div.row",
        previous && !trial && control("Roll back", rollBack),
        control("Remove", removeAlias),
      ),
  );
}

function trialCard(state, versions, setter, signal) {
  const { alias, holder, trial } = state;
  const tried = versions.find(({ id }) => id === trial.model_id);
  return card(
    `Trial under ${alias}`,
    `Version ${trial.version} runs beside version ${holder.version}, ${trialTerms(trial)}.`,
    later(trialSides(state, signal)),
    setter &&
      h(
        "div.row",
        button("button.primary", `Promote version ${trial.version}`, () =>
          point(alias, tried),
        ),
        button("button", "Change trial", () => setter.edit(trial)),
        button("button", "End trial", () => endTrial(state)),
      ),
  );
}

function deletion(name, versions, aliases) {
  if (aliases.length > 0) {
    return h("small.muted", "To delete every version, first remove the aliases.");
  }
  async function remove() {
    const consequence = `That is ${count(versions.length, "version")}, with all that was kept of their traffic. They are gone for good.`;
    if (!(await confirmed(`Delete every version of ${name}?`, consequence, "Delete")))
      return;
    await call("DELETE", path`v1/models?name=${name}`, {
      action: "Deleted every version of a name",
    });
    go("#/models");
  }
  return h("div.row", button("button.danger", "Delete every version", remove));
}
