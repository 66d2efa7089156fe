// How far the prediction and each column have moved from the training rows.

import { badge, card } from "../ui/blocks.js";
import { h } from "../ui/dom.js";
import { count, NOTHING, number, percent, score } from "../ui/format.js";
import { table } from "../ui/table.js";

const share = (value) => (value == null ? NOTHING : percent(value));
const verdict = ({ drifted }) => (drifted ? badge("Drifted", "bad") : null);

/** Drifted ones first: a column that has gone empty may have little drift. */
export const worstFirst = (columns) =>
  columns.toSorted((a, b) => b.drifted - a.drifted);

export function driftCard({ columns, prediction }) {
  const figure = (title, key, write) => ({
    title,
    style: "numeric",
    cell: (column) => write(column[key]),
    sortBy: (column) => column[key],
    descending: true,
  });
  const fields = [
    {
      title: "Column",
      cell: (column) => h("div.row", h("span.name", column.name), verdict(column)),
      sortBy: ({ name }) => name,
    },
    figure("Drift", "drift", score),
    figure("Unseen", "unseen_share", share),
    figure("Missing", "missing_share", share),
    figure("Missing in training", "training_missing_share", share),
  ];
  const [now, before] = [prediction.mean, prediction.training_mean].map(number);
  const means =
    prediction.mean != null && ` Its mean is ${now}, against ${before} in training.`;
  return card(
    "Drift",
    "The population stability index against the training rows: 0 is no change, and 0.1 or more matters. Unseen values are new categories, or lie outside training's range.",
    h(
      "p",
      [`The prediction's drift is ${score(prediction.drift)}.`, means, " "],
      verdict(prediction),
    ),
    table("Drift", fields, worstFirst(columns)),
    h("small.muted", `${count(columns.length, "column")}, with drifted ones first.`),
  );
}
