// Scored rows: the first few, and the file of them all.

import { download, get, path } from "../api/client.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { count, date, NOTHING, score } from "../ui/format.js";
import { table } from "../ui/table.js";

const ROWS_SHOWN = 10;
const COLUMNS_SHOWN = 200;
const MOST_KEPT_IN_FRONT = 4;
const FORMATS = { csv: "CSV", parquet: "Parquet" };
const PREDICTED_NUMBER = /^(prediction$|lower$|upper$|probability_|quantile_)/;

/** What a batch prediction stored. */
export async function storedPredictions(dataset, signal) {
  const route = path`v1/datasets/${dataset.id}`;
  const { rows } = await get(`${route}/rows?limit=${ROWS_SHOWN}`, { signal });
  const saver = ([format, title], i) =>
    button(i ? "button" : "button.primary", `Download ${title}`, () =>
      download(
        `${route}/download?format=${format}`,
        `${dataset.name}.${format}`,
        "Downloaded predictions",
      ),
    );
  const columns = dataset.columns.map(({ name, type }) => ({
    name,
    cells: rows.map((row) =>
      type === "datetime" && row[name] ? date(row[name]) : row[name],
    ),
  }));
  // After many kept columns, the predictions would be out of sight.
  const kept = columns.findLastIndex(({ name }) => name === "prediction");
  if (kept > MOST_KEPT_IN_FRONT) columns.push(...columns.splice(0, kept));
  return preview(columns, dataset.rows, Object.entries(FORMATS).map(saver));
}

/** Predict's answer, with the columns that a batch prediction would add. */
export function answeredPredictions(answer, name, signal) {
  const { predictions, classes = [], quantiles = [], lower, upper, sets } = answer;
  const each = (prefix, keys, rows, cell = (row, k) => row[k]) =>
    keys.map((key, k) => ({ name: prefix + key, cells: rows.map((r) => cell(r, k)) }));
  const columns = [
    { name: "prediction", cells: predictions },
    each("probability_", classes, answer.probabilities),
    each("quantile_", quantiles, answer.quantile_values),
    sets ? each("in_set_", classes, sets, (set, k) => set.includes(classes[k])) : [],
    lower
      ? [
          { name: "lower", cells: lower },
          { name: "upper", cells: upper },
        ]
      : [],
  ].flat();
  const href = URL.createObjectURL(csv(columns));
  signal.addEventListener("abort", () => URL.revokeObjectURL(href));
  const save = h("a.button.primary", { href, download: `${name}.csv` }, "Download CSV");
  return preview(columns, predictions.length, save);
}

function csv(columns) {
  // As in the API's own CSV, a leading ' keeps a spreadsheet from running text.
  const text = (cell) =>
    `"${cell.replace(/^('*[-=+@]|\s+[-=+@]|[\t\r])/, "'$&").replaceAll('"', '""')}"`;
  const line = (cells) =>
    `${cells.map((cell) => (typeof cell === "string" ? text(cell) : cell)).join(",")}\n`;
  const rows = columns[0].cells.map((_, i) =>
    line(columns.map(({ cells }) => cells[i])),
  );
  return new Blob([line(columns.map(({ name }) => name)), ...rows], {
    type: "text/csv",
  });
}

function preview(columns, total, actions) {
  const shown = columns.slice(0, COLUMNS_SHOWN).map(({ name, cells }) => {
    const first = cells.slice(0, ROWS_SHOWN);
    // Kept columns, such as ids, stay as they were written.
    const rounds =
      PREDICTED_NUMBER.test(name) &&
      first.some((cell) => typeof cell === "number" && cell % 1);
    const texts = rounds
      ? first.map(score)
      : first.map((cell) => String(cell ?? NOTHING));
    const numeric = first.some((cell) => typeof cell === "number");
    return {
      title: name,
      style: numeric ? "numeric" : "clipped",
      cell: (i) => texts[i],
    };
  });
  const rows = [...Array(Math.min(total, ROWS_SHOWN)).keys()];
  const part = [
    rows.length < total && ` These are the first ${rows.length}.`,
    shown.length < columns.length &&
      ` ${shown.length} of ${columns.length} columns are shown.`,
  ];
  return [
    h(
      "div.row.apart",
      h("p", `${count(total, "row")} scored.`, part),
      h("div.row", actions),
    ),
    table("Predictions", shown, rows),
  ];
}
