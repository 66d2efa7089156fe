// The form that starts a training job.

import { call, get, path } from "../api/client.js";
import { SpecEditor } from "../spec/editor.js";
import { PRESETS } from "../spec/presets.js";
import { card, heading } from "../ui/blocks.js";
import { field, form, select } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { datasetLink, go, jobLink } from "../ui/links.js";

const TASKS = [
  [undefined, "Automatic"],
  ["classification", "Classification"],
  ["regression", "Regression"],
];

// The last form is kept, so that an edited spec is still there after its job fails.
let draft = {};

export async function trainPage({ id, signal }) {
  const dataset = await get(path`v1/datasets/${id}`, { signal });
  if (draft.id !== id) draft = { id, goal: goalFields(dataset), ...specFields() };
  const { goal, presets, editor } = draft;

  async function submit() {
    const spec = editor.read();
    if (spec === undefined) return;
    const body = { dataset_id: id, ...goal.read(), spec };
    try {
      const job = await call("POST", "v1/jobs", { body, action: "Started training" });
      if (!signal.aborted) go(jobLink(job.id));
    } catch (error) {
      const inSpec = error.errors?.filter(({ loc }) => loc[0] === "spec") ?? [];
      if (inSpec.length === 0) throw error;
      editor.refuse(inSpec.map(({ loc, msg }) => ({ loc: loc.slice(1), msg })));
    }
  }

  const trail = [
    ["Datasets", "#/datasets"],
    [dataset.name, datasetLink(id)],
  ];
  const about =
    "Start from a preset, and edit its spec as you like. Any node can be a member of any ensemble.";
  const cards = [
    card("What to predict", null, goal.element),
    card("What to train", about, h("div.split.even", presets, editor.element)),
  ];
  return [
    heading({ trail, title: "Train a model" }),
    form(cards, "Start training", submit),
  ];
}

function goalFields({ columns }) {
  const names = columns.map(({ name }) => name);
  const likely = names.includes("target") ? "target" : names.at(-1);
  const target = select(
    names.map((name) => [name, name]),
    likely,
  );
  const task = select(TASKS);
  const name = h("input", { placeholder: "After the dataset and target" });
  const boxes = names.map(() => h("input", { type: "checkbox" }));
  const excluded = () =>
    names.filter((name, i) => boxes[i].checked && name !== target.chosen);
  const element = h(
    "div.stack",
    h(
      "div.fields.roomy",
      field("Target", target, "The column to predict."),
      field("Task", task, "Automatic goes by the target's name and values."),
      field("Model name", name, "A name that is in use gets a new version."),
    ),
    h(
      "details",
      h("summary", "Leave columns out"),
      h(
        "div.checks",
        names.map((name, i) => h("label", boxes[i], h("span", name))),
      ),
    ),
  );
  const read = () => ({
    target: target.chosen,
    task: task.chosen,
    name: name.value.trim() || undefined,
    exclude: excluded().length > 0 ? excluded() : undefined,
  });
  return { element, read };
}

function specFields() {
  const editor = new SpecEditor();
  editor.element.oninput = () => {
    for (const radio of radios) radio.checked = false;
  };
  const radios = PRESETS.map(({ spec }, i) => {
    const onchange = () => editor.write(spec);
    return h("input.visually-hidden", {
      type: "radio",
      name: "preset",
      checked: i === 0,
      onchange,
    });
  });
  const choices = PRESETS.map(({ title, about }, i) =>
    h("label.choice", radios[i], h("strong", title), h("small", about)),
  );
  editor.write(PRESETS[0].spec);
  const presets = h(
    "div.presets",
    { role: "radiogroup", "aria-label": "Preset" },
    choices,
  );
  return { presets, editor };
}
