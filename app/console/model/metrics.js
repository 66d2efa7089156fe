// The metrics: their names, which way is better, and how an estimate is shown.

import { h } from "../ui/dom.js";
import { score, words } from "../ui/format.js";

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
const METHODS = {
  oob: () => "out-of-bag validation",
  kfold: ({ folds, time }) =>
    time ? `${folds} forward folds` : `${folds}-fold cross-validation`,
  holdout: () => "a holdout",
};
const FINDINGS = {
  time: (column) => `They are for later rows, by “${column}”.`,
  group: (column) => `They are for new values of “${column}”.`,
  duplicates: () => "Copies of a row were kept together.",
};

export const metricTitle = (name) => TITLES[name] ?? words(name);

export const higherIsBetter = (name) => !LOSSES.includes(name);

/** The metrics as entries, less those that belong to another objective. */
export const applicable = (metrics) =>
  Object.entries(metrics ?? {}).filter(
    ([name, { value }]) => value != null || !OF_SOME_OBJECTIVES.includes(name),
  );

/** Scores rank only the models for which this is the same. */
export const contest = (model) =>
  JSON.stringify([model.dataset_id, model.target, model.task]);

export const validationTitle = (validation) => METHODS[validation.method]?.(validation);

/** What Covey found in the table, and so which rows the metrics stand for. */
export const findings = ({ inferred }) =>
  inferred.map(({ kind, column }) => FINDINGS[kind](column)).join(" ");

export const inBrief = (metrics) =>
  applicable(metrics)
    .map(([name, { value }]) => `${metricTitle(name)} ${score(value)}`)
    .join(", ");

export const interval = ({ low, high }, write = score) =>
  low == null ? "undefined" : `${write(low)} to ${write(high)}`;

export function metricTiles(metrics) {
  const tile = ([name, estimate]) =>
    h(
      "div.card",
      h("dt", metricTitle(name)),
      h("dd", h("strong", score(estimate.value)), h("small.muted", interval(estimate))),
    );
  return h("dl.tiles", applicable(metrics).map(tile));
}

/** A table's column for one metric. Its intervals are drawn on one scale, to compare. */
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

  // A deviance depends on its power, and a pinball loss on its levels.
  const scale = ({ objective, tweedie_power: power, quantiles }) =>
    OF_SOME_OBJECTIVES.includes(name) ? [objective, power, quantiles] : [];
  const alike =
    new Set(models.map((model) => contest(model) + scale(model))).size === 1;

  function cell(model) {
    const { value, low, high } = of(model);
    if (value == null) return score(null);
    const marks = {
      "--low": place(low ?? value),
      "--at": place(value),
      "--high": place(high ?? value),
    };
    const leads = value === best && known.length > 1 && alike;
    return h(
      leads ? "div.estimate.best" : "div.estimate",
      h("strong", { title: leads && "The best here" }, score(value)),
      known.length > 1 ? h("div.range", marks) : h("br"),
      h("small.muted", interval({ low, high })),
    );
  }
  return {
    title: metricTitle(name),
    cell,
    sortBy: (model) => of(model).value,
    descending: higherIsBetter(name),
  };
}
