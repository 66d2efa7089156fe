// A threshold, or the rule that tunes one: its fields, and its description.

import { field, numberInput, select } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { number, percent } from "../ui/format.js";
import { metricTitle } from "./metrics.js";

const METRICS = ["f1", "accuracy", "balanced_accuracy"];
const SHARE = { min: 0.001, max: 1, required: true, placeholder: "Such as 0.9" };
const COST = { min: 0, required: true };
// Each rule is {title, inputs?}, and each of its inputs is [name, label, attributes].
const RULES = {
  fixed: {
    title: "A fixed probability",
    inputs: [["fixed", "Positive from", { min: 0, max: 1, placeholder: "0.5" }]],
  },
  ...Object.fromEntries(
    METRICS.map((name) => [name, { title: `Best ${metricName(name)}` }]),
  ),
  costs: {
    title: "Lowest cost of errors",
    inputs: [
      ["false_positive_cost", "Cost of a false positive", COST],
      ["false_negative_cost", "Cost of a false negative", COST],
    ],
  },
  min_precision: {
    title: "A least precision",
    inputs: [["min_precision", "Least precision", SHARE]],
  },
  min_recall: {
    title: "A least recall",
    inputs: [["min_recall", "Least recall", SHARE]],
  },
};

function metricName(name) {
  return name === "f1" ? metricTitle(name) : metricTitle(name).toLowerCase();
}

function ruleOf(threshold) {
  if (typeof threshold === "string") return threshold;
  if (threshold == null || typeof threshold === "number") return "fixed";
  return "false_positive_cost" in threshold ? "costs" : Object.keys(threshold)[0];
}

/**
 * `initial` is the API's `threshold`, if any, and `read()` gives one: undefined while
 * the fields are blank. The element goes among the others in a `.fields` grid.
 */
export function thresholdFields(initial) {
  const choices = Object.entries(RULES).map(([rule, { title }]) => [rule, title]);
  const rule = select(choices, ruleOf(initial));
  const values = new Map(
    Object.entries(typeof initial === "object" ? { ...initial } : { fixed: initial }),
  );
  if (typeof initial === "string") values.clear();
  const details = h("div.contents");

  function draw() {
    const input = ([name, label, attributes]) => {
      const oninput = ({ target }) => values.set(name, target.chosen);
      return field(
        label,
        numberInput({ value: values.get(name), oninput, ...attributes }),
      );
    };
    fill(details, RULES[rule.chosen].inputs?.map(input));
  }

  function read() {
    if (rule.chosen === "fixed") return values.get("fixed");
    const { inputs } = RULES[rule.chosen];
    if (!inputs) return rule.chosen;
    return Object.fromEntries(inputs.map(([name]) => [name, values.get(name)]));
  }

  rule.onchange = draw;
  draw();
  return { element: h("div.contents", field("Threshold", rule), details), read };
}

/** What a threshold was tuned for, or null if it was given as a number. */
export function tunedFor(threshold) {
  const rule = ruleOf(threshold);
  if (rule === "fixed") return null;
  if (METRICS.includes(rule)) return `the best ${metricName(rule)}`;
  if (rule !== "costs")
    return `a ${rule.replace("min_", "")} of at least ${percent(threshold[rule])}`;
  const { false_positive_cost: positive, false_negative_cost: negative } = threshold;
  return `the lowest cost, at ${number(positive)} for a false positive and ${number(negative)} for a false negative`;
}
