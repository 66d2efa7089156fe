// The options of an analysis. One that is left blank takes the API's default.

import { datasetPicker } from "../dataset/picker.js";
import { field, select } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { among, asChoices, picker } from "../ui/picker.js";
import { applicable, metricTitle } from "./metrics.js";
import { versionPicker } from "./version-picker.js";

// Each option is [name, label, control, hint?].
function numeric(name, label, placeholder, attributes) {
  const input = h("input", { type: "number", placeholder, ...attributes });
  const get = () => (input.value === "" ? undefined : input.valueAsNumber);
  return [name, label, Object.defineProperty(input, "chosen", { get })];
}

const mostRows = (usual) =>
  numeric("max_rows", "Most rows", usual, { min: 10, max: 1_000_000 });

const OWN = {
  bias_variance: () => [
    numeric("n_resamples", "Refits", "20", { min: 2 }),
    numeric("test_size", "Share held out", "0.25", {
      min: 0.01,
      max: 0.99,
      step: "any",
    }),
    mostRows("50,000"),
  ],
  permutation_importance(model) {
    const metrics = applicable(model.metrics ?? model.train_metrics);
    const choices = metrics.map(([name]) => [name, metricTitle(name)]);
    return [
      ["metric", "Metric", select([[undefined, "The model's own"], ...choices])],
      numeric("n_repeats", "Shuffles", "5", { min: 1 }),
      mostRows("10,000"),
    ];
  },
  partial_dependence({ features }) {
    const attributes = { multiple: true, placeholder: "The top ten" };
    return [
      ["columns", "Columns", picker(among(asChoices(features)), attributes)],
      numeric("grid_resolution", "Values of each", "20", { min: 2 }),
      mostRows("2,000"),
    ];
  },
  evaluation: () => [mostRows("200,000")],
};

/** `training` is the model's dataset, or null once that is deleted. */
export function analysisFields(type, model, training) {
  const evaluates = type === "evaluation";
  const required = evaluates || !training;
  const attributes = required
    ? { required, except: model.dataset_id, placeholder: "Type to search" }
    : { placeholder: training.name };
  const dataset = ["dataset_id", "Dataset", datasetPicker(attributes)];
  const hint = "A name, name@3 or name@alias.";
  const shown = [
    required && [...dataset, evaluates && "One that it was not trained on."],
    evaluates && ["against", "Compare with", versionPicker(model), hint],
  ].filter(Boolean);
  const folded = [
    ...(required ? [] : [dataset]),
    ...OWN[type](model),
    numeric("seed", "Seed", "0", { min: 0 }),
    numeric("time_limit_s", "Time limit, in seconds", "Automatic", { min: 1 }),
  ];
  const fields = (style, options) =>
    h(
      `div.fields.slot.${style}`,
      options.map(([, ...parts]) => field(...parts)),
    );
  const more = h("details", h("summary", "Options"), fields("top", folded));
  // A browser cannot point at a mistake that is out of sight.
  const values = () =>
    [...shown, ...folded].map(([name, , { chosen }]) => [name, chosen]);
  return {
    element: [fields("roomy", shown), more],
    read: () => Object.fromEntries(values().filter(([, value]) => value?.length !== 0)),
  };
}
