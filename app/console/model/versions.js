// The versions of a model's name, and the aliases that point at them.

import { call, find, path } from "../api/client.js";
import { card } from "../ui/blocks.js";
import { button, field, form } from "../ui/controls.js";
import { confirmed } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { reload } from "../ui/links.js";
import { listing } from "../ui/listing.js";
import { comparison, modelTitle } from "./comparison.js";
import { contest } from "./metrics.js";

export async function versionsView(model, signal) {
  const about =
    "A client that asks for name@alias gets the version that it points at. A bare name means production.";
  const draw = (models) => [
    comparison("Versions", models),
    new Set(models.map(contest)).size > 1 &&
      h(
        "p.muted",
        "These were scored on different data. An evaluation, under Analyses, compares two on the same rows.",
      ),
  ];
  return [
    card(
      "Aliases",
      about,
      model.aliases.map((alias) => held(model, alias)),
      aliasForm(model),
    ),
    await listing("v1/models", signal, draw, { fixed: { name: model.name } }),
  ];
}

const aliasRoute = ({ id }, alias) => path`v1/models/${id}/aliases/${alias}`;

function aliasForm(model) {
  const value = model.aliases.includes("production") ? "" : "production";
  const input = h("input", {
    value,
    placeholder: "staging",
    required: true,
    autocapitalize: "off",
  });
  async function submit() {
    const alias = input.value.trim();
    const ref = `${model.name}@${alias}`;
    const holder = await find(path`v1/models/${ref}`);
    if (holder?.aliases.includes(alias) && holder.id !== model.id) {
      const consequence = `Requests to ${ref} now go to version ${holder.version}. They will go to version ${model.version} at once.`;
      if (!(await confirmed(`Move ${alias}?`, consequence, "Move"))) return;
    }
    await call("PUT", aliasRoute(model, alias), {
      action: `Pointed ${alias} at version ${model.version}`,
    });
    reload();
  }
  const element = form(
    field("Alias", input),
    `Point at version ${model.version}`,
    submit,
  );
  element.classList.add("inline");
  return element;
}

function held(model, alias) {
  const ref = `${model.name}@${alias}`;
  async function remove() {
    if (
      !(await confirmed(`Remove ${alias}?`, `Requests to ${ref} will fail.`, "Remove"))
    )
      return;
    await call("DELETE", aliasRoute(model, alias), { action: "Removed an alias" });
    reload();
  }
  const text = h("span", h("code", ref), " is ", h("code", modelTitle(model)));
  return h(
    "div.row",
    text,
    button("button.link.muted", "Remove", remove, { "aria-label": `Remove ${alias}` }),
  );
}
