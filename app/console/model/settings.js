// What a model was trained for, and how.

import { card } from "../ui/blocks.js";
import { h } from "../ui/dom.js";
import { count, number, range, words } from "../ui/format.js";
import { validationTitle } from "./comparability.js";
import { metricTitle } from "./metrics.js";
import { thresholdInWords } from "./threshold.js";

const NAMES_SHOWN = 8;

export function settings(model) {
  const { options, classes, validation } = model;
  const monotone = (sign) =>
    names(
      Object.keys(options.monotone ?? {}).filter(
        (name) => options.monotone[name] === sign,
      ),
    );
  const entries = [
    ["Objective", objective(model)],
    ["Quantiles", model.quantiles?.join(", ")],
    ["Exposure", model.exposure],
    ["Bounds", bounds(model.bounds ?? {})],
    ["Classes", classes && names(classes, "class", "classes")],
    ["Positive class", model.positive_class != null && String(model.positive_class)],
    ["Threshold", model.threshold != null && thresholdInWords(model)],
    ["Never falls with", monotone(1)],
    ["Never rises with", monotone(-1)],
    ["Follows a trend in", model.trend],
    ["Row weights", options.weight],
    ["Class weights", classWeights(options.class_weight)],
    ["Optimised for", options.metric && metricTitle(options.metric)],
    ["Validation", words(validationTitle(validation))],
    ["Groups", validation.group],
    ["Time", validation.time],
    ["Features", names(model.features)],
    ["Seed", String(model.seed)],
  ];
  const entry = ([term, value]) => value && [h("dt", term), h("dd", value)];
  return card(
    "Settings",
    null,
    h(
      "dl.settings",
      entries.map((each) => entry(each) || null),
    ),
  );
}

function names(all, noun = "column", nouns = "columns") {
  if (all.length <= NAMES_SHOWN) return all.join(", ");
  return h("details", h("summary", count(all.length, noun, nouns)), all.join(", "));
}

function objective({ objective: name, tweedie_power: power }) {
  return name && words(name) + (name === "tweedie" ? `, of power ${power}` : "");
}

function bounds({ low, high }) {
  if (low != null && high != null) return range(low, high);
  if (low != null) return `At least ${number(low)}`;
  return high != null && `At most ${number(high)}`;
}

function classWeights(weights) {
  if (typeof weights === "string") return words(weights);
  const each = Object.entries(weights ?? {}).map(
    ([label, n]) => `${label}: ${number(n)}`,
  );
  return names(each, "weight", "weights");
}
