// A dataset's rows, a page at a time.

import { get, path } from "../api/client.js";
import { button } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { count, date, isNumeric, NOTHING, number } from "../ui/format.js";
import { table } from "../ui/table.js";

const ROWS_SHOWN = 50;
const COLUMNS_SHOWN = 200;

export async function rowsView(dataset, signal) {
  const element = h("div.stack");
  const columns = dataset.columns.slice(0, COLUMNS_SHOWN).map((column) => {
    // Numbers keep every digit, since they may be ids.
    const write = column.type === "datetime" ? date : String;
    return {
      title: column.name,
      style: isNumeric(column) ? "numeric" : "clipped",
      cell: ({ [column.name]: value }) =>
        value == null ? h("span.muted", NOTHING) : write(value),
    };
  });
  const leftOut = dataset.columns.length - columns.length;

  async function show(offset) {
    const route = path`v1/datasets/${dataset.id}/rows?limit=${ROWS_SHOWN}&offset=${offset}`;
    const { rows } = await get(route, { signal });
    const end = offset + rows.length;
    const place = h(
      "p.muted",
      `Rows ${number(offset + 1)} to ${number(end)} of ${number(dataset.rows)}.`,
      leftOut > 0 && ` The download has ${count(leftOut, "more column")}.`,
    );
    const turns = h(
      "div.row",
      offset > 0 && button("button", "Previous", () => show(offset - ROWS_SHOWN)),
      end < dataset.rows && button("button", "Next", () => show(end)),
    );
    fill(element, h("div.row.apart", place, turns), table("Rows", columns, rows));
  }
  await show(0);
  return element;
}
