// An evaluation's result: scores on another dataset, another model's, and drift.

import { badge, card } from "../ui/blocks.js";
import { h } from "../ui/dom.js";
import { count, modelTitle, percent, score, signed } from "../ui/format.js";
import { table } from "../ui/table.js";
import {
  applicable,
  higherIsBetter,
  interval,
  metricTiles,
  metricTitle,
} from "./metrics.js";

/** The title of a job's "model" or "against", or null if it is deleted. */
export function sideTitle(job, side) {
  const [name, version] = [job[`${side}_name`], job[`${side}_version`]];
  return version ? modelTitle({ name, version }) : null;
}

export function evaluation({ metrics, scored_rows, comparison, drift }, job) {
  const source = `With 95% intervals, from ${count(scored_rows, "row")}.`;
  return [
    metrics
      ? h("div.scores", metricTiles(metrics), h("small.muted", source))
      : h("p.muted", "No row has the target, so there are no scores."),
    comparison && sideBySide(metrics, comparison, job),
    card(
      "Drift",
      "How far each column has moved from the training data.",
      table("Drift", DRIFT, drift),
    ),
  ];
}

function sideBySide(metrics, { metrics: theirs, differences }, job) {
  const own = sideTitle(job, "model") ?? "The evaluated model";
  const other = sideTitle(job, "against") ?? "The other model";
  function winner(name) {
    const { low, high } = differences[name];
    if (!(low > 0 || high < 0)) return h("span.muted", "Not clear");
    return low > 0 === higherIsBetter(name) ? own : other;
  }
  const figure = (title, cell) => ({ title, style: "numeric", cell });
  const columns = [
    { title: "Metric", cell: metricTitle },
    figure(own, (name) => score(metrics[name].value)),
    figure(other, (name) => score(theirs[name].value)),
    figure("Difference", (name) => signed(differences[name].value)),
    figure("95% interval", (name) => interval(differences[name], signed)),
    figure("Better", winner),
  ];
  const names = applicable(differences).map(([name]) => name);
  return card(
    `${own} against ${other}`,
    "On the same rows. The difference is the first less the second, and is not clear if its interval spans zero.",
    table("Differences", columns, names),
  );
}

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
