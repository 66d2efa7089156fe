// Bootstraps a statistic of one column.

import { call, path } from "../api/client.js";
import { card } from "../ui/blocks.js";
import { field, form, select } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { count, distinctly, isNumeric, number, percent } from "../ui/format.js";
import { among, asChoices, picker } from "../ui/picker.js";

const STATISTICS = [
  ["mean", "Mean"],
  ["median", "Median"],
  ["std", "Standard deviation"],
];
const LEVELS = [0.8, 0.9, 0.95, 0.99].map((level) => [level, percent(level)]);

export function estimateView({ id, columns }) {
  const choices = asChoices(columns.filter(isNumeric).map(({ name }) => name));
  if (choices.length === 0) return h("p.card", "The dataset has no column of numbers.");
  const column = picker(among(choices), { initial: choices[0], required: true });
  const statistic = select(STATISTICS);
  const confidence = select(LEVELS, 0.95);
  const resamples = h("input", { type: "number", min: 2, value: 1000, required: true });
  const answer = h("div.slot", { "aria-live": "polite" });

  async function submit() {
    fill(answer);
    const body = {
      column: column.chosen,
      statistic: statistic.chosen,
      confidence: confidence.chosen,
      n_resamples: resamples.valueAsNumber,
    };
    const route = path`v1/datasets/${id}/bootstrap`;
    const found = await call("POST", route, { body, action: "Estimated a statistic" });
    const [estimate, low, high] = distinctly([found.estimate, found.low, found.high]);
    const error = `Standard error ${number(found.standard_error)}, from ${count(found.rows, "row")}.`;
    const interval = `${percent(body.confidence)} interval: ${low} to ${high}. ${error}`;
    fill(answer, h("output", estimate), h("p.muted", interval));
  }
  const fields = h(
    "div.fields.roomy",
    field("Column", column),
    field("Statistic", statistic),
    field("Confidence", confidence),
    field("Resamples", resamples),
  );
  const about =
    "How far might it be off? The rows are drawn again and again to find out.";
  return card("Bootstrap a statistic", about, form(fields, "Estimate", submit), answer);
}
