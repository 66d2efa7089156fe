// A model's first view: how well it does, what it is made of, and its report.

import { get, path } from "../api/client.js";
import { card, later } from "../ui/blocks.js";
import { h } from "../ui/dom.js";
import { count } from "../ui/format.js";
import { scrolling } from "../ui/table.js";
import { validationTitle } from "./comparability.js";
import { findings, inBrief, metricTiles } from "./metrics.js";
import { reportCards } from "./report.js";
import { settings } from "./settings.js";
import { specTree } from "./tree.js";

export function overview(model, signal) {
  const report = get(path`v1/models/${model.id}/report`, { signal });
  return [
    scores(model),
    h(
      "div.charts",
      settings(model),
      ensemble(model),
      later(report.then((found) => reportCards(found, model))),
    ),
  ];
}

export function scores({ metrics, shuffled_metrics: shuffled, validation }) {
  if (!metrics)
    return h("p.muted", "It was trained without validation, so it has no metrics.");
  const source = `${count(validation.rows, "held-out row")}, by ${validationTitle(validation)}`;
  return h(
    "div.scores",
    metricTiles(metrics),
    h("small.muted", `With 95% intervals, from ${source}. ${findings(validation)}`),
    shuffled &&
      h(
        "small.muted",
        `For rows mixed in among the training rows: ${inBrief(shuffled)}.`,
      ),
  );
}

function ensemble({ spec }) {
  const tree = specTree(spec);
  const whole = h(
    "details",
    h("summary", "Full spec"),
    h("pre", { tabindex: 0 }, JSON.stringify(spec, null, 2)),
  );
  const element = card("Ensemble", null, scrolling("Ensemble", tree), whole);
  element.classList.add(tree.querySelector("ul ul ul") ? "broad" : "lone");
  return element;
}
