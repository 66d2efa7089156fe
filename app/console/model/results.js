// What each kind of job shows once it has succeeded.

import { bars } from "../charts/bars.js";
import { plain, plot } from "../charts/plot.js";
import { badge, card, warnings } from "../ui/blocks.js";
import { h } from "../ui/dom.js";
import { count, percent, score, signed } from "../ui/format.js";
import { table } from "../ui/table.js";
import { applicable, interval, metricTiles, metricTitle } from "./metrics.js";
import { specTitle } from "./tree.js";

const CLASSES_DRAWN = 12;

const VIEWS = {
  bias_variance({ ensemble, base_learner, members, rows, loss }) {
    const learners = [ensemble, ...(members.length > 0 ? members : [base_learner])];
    const name = (learner) => [
      specTitle(learner.spec),
      " ",
      learner === ensemble && badge("ensemble", "good"),
    ];
    const part = (title, key) => {
      const items = learners.map((learner) => ({
        label: name(learner),
        value: learner[key],
      }));
      return card(title, null, bars(title, items, score));
    };
    const about = `${loss === "squared" ? "Squared" : "Zero-one"} loss on ${count(rows, "held-out row")}. Lower is better.`;
    const parts = [
      part("Bias", "bias"),
      part("Variance", "variance"),
      part("Loss", "loss"),
    ];
    return [h("p.muted", about), h("div.charts", parts)];
  },

  permutation_importance({ metric, baseline, importances }) {
    const items = importances.map(({ column, importance }) => ({
      label: column,
      value: importance,
    }));
    const about = `How much worse ${metricTitle(metric)} gets from ${score(baseline)} when a column is shuffled.`;
    return card("Importance", about, bars("Importance", items, score));
  },

  partial_dependence: ({ curves, classes }) =>
    h(
      "div.charts",
      curves.map((curve) => dependence(curve, classes)),
    ),

  evaluation: ({ metrics, comparison, drift }) => [
    metrics && metricTiles(metrics),
    comparison &&
      card(
        "Against the other model",
        "On the same rows. An interval that spans zero shows no clear difference.",
        table(
          "Differences",
          differenceColumns(comparison),
          applicable(comparison.differences).map(([name]) => name),
        ),
      ),
    card(
      "Drift",
      "How far each column has moved from the training data.",
      table("Drift", DRIFT, drift),
    ),
  ],
};

export const resultView = ({ result }, _signal) => [
  warnings(result.warnings ?? []),
  VIEWS[result.kind]?.(result),
];

function dependence({ column, values, means }, classes) {
  const numeric = values.every((value) => typeof value === "number");
  // Other values go by their places, so that Plotly neither parses nor merges them.
  const x = numeric ? values : values.map((_, i) => i);
  const ticks = numeric ? {} : { tickvals: x, ticktext: values.map(plain) };
  const trace = (name, k) => ({
    name,
    x,
    y: means.map((mean) => mean[k]),
    mode: numeric ? "lines" : "markers",
  });
  const traces = (classes ?? [""]).slice(0, CLASSES_DRAWN).map(String).map(trace);
  const y = { title: classes ? "Mean probability" : "Mean prediction" };
  return card(
    column,
    null,
    plot(column, { traces, x: { title: column, ...ticks }, y }),
  );
}

const differenceColumns = ({ metrics, differences }) => [
  { title: "Metric", cell: metricTitle },
  {
    title: "The other model",
    style: "numeric",
    cell: (name) => score(metrics[name].value),
  },
  {
    title: "This one, less the other",
    style: "numeric",
    cell: (name) => signed(differences[name].value),
  },
  {
    title: "95% interval",
    style: "numeric",
    cell: (name) => interval(differences[name], signed),
  },
];

const DRIFT = [
  {
    title: "Column",
    cell: ({ column, drifted }) => [
      h("span.name", column),
      " ",
      drifted && badge("drifted", "bad"),
    ],
  },
  { title: "Stability index", style: "numeric", cell: ({ psi }) => score(psi) },
  { title: "New values", style: "numeric", cell: ({ unseen }) => percent(unseen) },
  { title: "Missing", style: "numeric", cell: ({ missing }) => percent(missing) },
  {
    title: "Missing in training",
    style: "numeric",
    cell: (column) => percent(column.training_missing),
  },
];
