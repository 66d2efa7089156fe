// Scored rows: the first few, and the file of them all.

import { get, path, save } from "../api/client.js";
import { downloadButtons } from "../dataset/downloads.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { cell, count, date, NOTHING } from "../ui/format.js";
import { scrolling, table } from "../ui/table.js";

const ROWS_SHOWN = 10;
const BYTES_SHOWN = 100_000;
const COLUMNS_SHOWN = 200;
const MOST_KEPT_IN_FRONT = 4;
const PREDICTED_NUMBER = /^(prediction$|lower$|upper$|probability_|quantile_)/;

/** What a batch prediction stored. */
export async function storedPredictions(dataset, signal) {
  const route = path`v1/datasets/${dataset.id}`;
  const { rows } = await get(`${route}/rows?limit=${ROWS_SHOWN}`, { signal });
  const columns = dataset.columns.map(({ name, type }) => ({
    name,
    cells: rows.map((row) =>
      type === "datetime" && row[name] ? date(row[name]) : row[name],
    ),
  }));
  // After many kept columns, the predictions would be out of sight.
  const kept = columns.findLastIndex(({ name }) => name === "prediction");
  if (kept > MOST_KEPT_IN_FRONT) columns.push(...columns.splice(0, kept));
  const actions = downloadButtons(dataset, "Downloaded predictions", "button.primary");
  return preview(columns, dataset.rows, actions);
}

/** What predict answered, as a Blob of CSV. */
export async function answeredPredictions(csv, name) {
  const start = await csv.slice(0, BYTES_SHOWN).text();
  const lines = start.split("\n").slice(0, ROWS_SHOWN + 1);
  const saver = button("button.primary", "Download CSV", () =>
    save(csv, `${name}.csv`),
  );
  return [
    h(
      "div.row.apart",
      h("p", "The rows are scored. This is how the file begins."),
      saver,
    ),
    scrolling("Predictions", h("pre.lines", lines.join("\n"))),
  ];
}

function preview(columns, total, actions) {
  const shown = columns.slice(0, COLUMNS_SHOWN).map(({ name, cells }) => {
    const first = cells.slice(0, ROWS_SHOWN);
    // Kept columns, such as ids, stay as they were written.
    const write = PREDICTED_NUMBER.test(name)
      ? cell
      : (value) => String(value ?? NOTHING);
    const texts = first.map(write);
    const numeric = first.some((value) => typeof value === "number");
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
