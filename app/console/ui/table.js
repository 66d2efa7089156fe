// Tables that sort by any column, and show long lists a part at a time.

import { button } from "./controls.js";
import { fill, h } from "./dom.js";

const ROWS_AT_ONCE = 100;
const collator = new Intl.Collator(undefined, { numeric: true });

/**
 * A column is {title, cell(item), style?, sortBy?(item), descending?}.
 * `descending` is the direction of its first sort. Missing values always come last.
 */
export function table(label, columns, items) {
  let shown = ROWS_AT_ONCE;
  let ordered = items;
  const body = h("tbody");
  const more = button("button.more", "Show more", () => draw(shown + ROWS_AT_ONCE));
  const headers = columns.map((column, index) => {
    const onclick = () => sort(index);
    const title = column.sortBy ? h("button", { onclick }, column.title) : column.title;
    return h(`th.${column.style ?? ""}`, { scope: "col" }, title);
  });

  function sort(index) {
    const { sortBy, descending } = columns[index];
    const before = headers[index].ariaSort;
    const down = before ? before === "ascending" : descending;
    for (const header of headers) header.ariaSort = null;
    headers[index].ariaSort = down ? "descending" : "ascending";
    ordered = items.toSorted((a, b) => compare(sortBy(a), sortBy(b), down ? -1 : 1));
    draw(shown);
  }

  function draw(rows) {
    shown = rows;
    const cells = (item) => columns.map((c) => h(`td.${c.style ?? ""}`, c.cell(item)));
    fill(
      body,
      ordered.slice(0, rows).map((item) => h("tr", cells(item))),
    );
    more.hidden = rows >= items.length;
  }

  draw(shown);
  const grid = h("table", h("thead", h("tr", headers)), body);
  return h("div.table", scrolling(label, grid), more);
}

/** What is too wide scrolls within this, by keyboard too. */
export const scrolling = (label, content) =>
  h("div.scrolls", { role: "region", "aria-label": label, tabindex: 0 }, content);

function compare(a, b, direction) {
  if (a == null || b == null) return (a == null) - (b == null);
  return direction * (typeof a === "string" ? collator.compare(a, b) : a - b);
}
