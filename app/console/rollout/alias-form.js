// The form that points an alias at a version, or puts a version on trial under it.

import { field, form, percentInput, select } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { modelTitle, when } from "../ui/format.js";
import { among, picker } from "../ui/picker.js";
import { point } from "./changes.js";

const WAYS = [
  ["all", "All requests"],
  ["share", "A share, on trial"],
  ["shadow", "A copy of each, as a shadow"],
];

/** `edit(trial)` fills the form in with a running trial, to change it. */
export function aliasForm(model, versions) {
  const choices = versions.map((each) => [
    each,
    modelTitle(each),
    when(each.created_at),
  ]);
  const choiceOf = (id) => choices.find(([each]) => each.id === id);
  const alias = h("input", {
    value: "production",
    required: true,
    autocapitalize: "off",
  });
  const version = picker(among(choices), {
    initial: choiceOf(model.id),
    required: true,
  });
  const way = select(WAYS);
  const share = percentInput(0.1, { min: 0.1 });
  const shareField = field("Share, in %", share);

  function submit() {
    const name = alias.value.trim();
    // These would change the request's path, so the API could not refuse them in words.
    if (/\/|^\.*$/.test(name)) {
      throw new Error("An alias starts with a letter, and has no slash.");
    }
    const terms = { share: { share: share.share }, shadow: { shadow: true } };
    return point(name, version.chosen, terms[way.chosen]);
  }
  const fields = [
    field("Alias", alias),
    field("Version", version),
    field("It gets", way),
  ];
  const element = form(h("div.fields.roomy", fields, shareField), "", submit);

  function adapt() {
    shareField.hidden = share.disabled = way.chosen !== "share";
    const verb = way.chosen === "all" ? "Point at" : "Try";
    element.querySelector(".submit button").textContent =
      `${verb} version ${version.chosen.version}`;
  }
  function edit(trial) {
    alias.value = trial.alias;
    version.choose(choiceOf(trial.model_id));
    way.selectedIndex = WAYS.findIndex(
      ([w]) => w === (trial.shadow ? "shadow" : "share"),
    );
    share.share = trial.share ?? share.share;
    adapt();
    (trial.shadow ? way : share).focus();
  }
  element.onchange = adapt;
  adapt();
  return { element, edit };
}
