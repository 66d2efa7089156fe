// The metrics: their names, which way is better, and how an estimate is shown.

import { h } from "../ui/dom.js";
import { range, score, words } from "../ui/format.js";
import { comparabilityKey } from "./comparability.js";

const TITLES = {
  f1: "F1",
  roc_auc: "ROC AUC",
  brier: "Brier score",
  rmse: "RMSE",
  mae: "MAE",
  r2: "R²",
  pinball: "Pinball loss",
};
const OF_SOME_OBJECTIVES = ["deviance", "pinball"];
const LOSSES = ["log_loss", "brier", "rmse", "mae", ...OF_SOME_OBJECTIVES];

export const metricTitle = (name) => TITLES[name] ?? words(name);

export const higherIsBetter = (name) => !LOSSES.includes(name);

/** The metrics as entries, less those that belong to another objective. */
export const applicable = (metrics) =>
  Object.entries(metrics ?? {}).filter(
    ([name, { value }]) => value != null || !OF_SOME_OBJECTIVES.includes(name),
  );

/** Which rows the metrics stand for. */
export const findings = ({ time, group, inferred }) =>
  [
    time && `They are for later rows, by “${time}”.`,
    group && `They are for new values of “${group}”.`,
    inferred.some(({ kind }) => kind === "duplicates") &&
      "Copies of a row were kept together.",
  ]
    .filter(Boolean)
    .join(" ");

export const inBrief = (metrics) =>
  applicable(metrics)
    .map(([name, { value }]) => `${metricTitle(name)} ${score(value)}`)
    .join(", ");

export const interval = ({ low, high }, write = score) =>
  low == null ? "no interval" : range(low, high, write);

export function metricTiles(metrics) {
  const tile = ([name, estimate]) =>
    h(
      "div.card",
      h("dt", metricTitle(name)),
      h("dd", h("strong", score(estimate.value)), h("small.muted", interval(estimate))),
    );
  return h("dl.tiles", applicable(metrics).map(tile));
}

/** A deviance depends on its power, and a pinball loss on its levels. */
function scaleOf(name, { objective, tweedie_power: power, quantiles }) {
  return { deviance: [objective, power], pinball: quantiles }[name];
}

/** Whether the models that have this metric can be ranked by it. */
export function ranks(name, models) {
  const scored = models.filter((model) => model.metrics?.[name]?.value != null);
  return new Set(scored.map((m) => comparabilityKey(m) + scaleOf(name, m))).size <= 1;
}

/** A table's column for one metric. If it ranks, its intervals share one scale. */
export function metricColumn(name, models) {
  const of = (model) => model.metrics?.[name] ?? {};
  const known = models.map(of).filter(({ value }) => value != null);
  const ends = known.flatMap(({ low, value, high }) => [
    low ?? value,
    value,
    high ?? value,
  ]);
  const [least, most] = [Math.min(...ends), Math.max(...ends)];
  const place = (value) => (value - least) / (most - least || 1);
  const best = (higherIsBetter(name) ? Math.max : Math.min)(
    ...known.map(({ value }) => value),
  );

  const comparable = ranks(name, models);
  const ranked = comparable && new Set(known.map(({ value }) => value)).size > 1;

  function cell(model) {
    const { value, low, high } = of(model);
    if (value == null) return score(null);
    const marks = {
      "--low": place(low ?? value),
      "--at": place(value),
      "--high": place(high ?? value),
    };
    const leads = ranked && value === best;
    return h(
      leads ? "div.estimate.best" : "div.estimate",
      h("strong", { title: leads && "The best here" }, score(value)),
      ranked ? h("div.range", marks) : h("br"),
      h("small.muted", interval({ low, high })),
    );
  }
  return {
    title: metricTitle(name),
    cell,
    sortBy: comparable && ((model) => of(model).value),
    descending: higherIsBetter(name),
  };
}
