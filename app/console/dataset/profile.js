// A dataset's columns, each with its type and a summary of its values.

import { badge, facts } from "../ui/blocks.js";
import { h } from "../ui/dom.js";
import { NOTHING, number, percent, range, writerOf } from "../ui/format.js";
import { table } from "../ui/table.js";

const VALUES_SHOWN = 3;

export function profileView({ columns, rows }) {
  const missing = (n) =>
    n ? `${number(n)} (${percent(n / rows)})` : h("span.muted", NOTHING);
  const shown = [
    { title: "Column", cell: (c) => h("span.name", c.name), sortBy: (c) => c.name },
    { title: "Type", cell: (c) => badge(c.type, c.type), sortBy: (c) => c.type },
    {
      title: "Missing",
      style: "numeric",
      cell: (c) => missing(c.missing),
      sortBy: (c) => c.missing,
      descending: true,
    },
    {
      title: "Distinct",
      style: "numeric",
      cell: (c) => number(c.distinct),
      sortBy: (c) => c.distinct,
    },
    { title: "Values", style: "roomy", cell: (c) => values(c, rows) },
  ];
  return table("Columns", shown, columns);
}

function values(column, rows) {
  const { top, min, max, mean } = column;
  if (top.length > 0) {
    const common = ({ value, count }) =>
      h("span", String(value), " ", h("span.muted", percent(count / rows)));
    return facts(...top.slice(0, VALUES_SHOWN).map(common));
  }
  if (min == null) return h("span.muted", NOTHING);
  const write = writerOf(column);
  if (min === max) return `always ${write(min)}`;
  const average = mean != null && h("span.muted", `mean ${write(mean)}`);
  return facts(range(min, max, write), average);
}
