// The confusion matrix, shaded by each cell's share of its true class.

import { h } from "../ui/dom.js";
import { number, percent } from "../ui/format.js";
import { scrolling } from "../ui/table.js";

export function confusionMatrix({ labels, counts }) {
  const header = (label, scope) =>
    h("th", { scope, title: String(label) }, String(label));
  const row = (cells, truth) => {
    const total = cells.reduce((sum, n) => sum + n, 0) || 1;
    const cell = (n, guess) =>
      h(
        guess === truth ? "td" : "td.wrong",
        { "--share": n / total, title: `${percent(n / total)} of its class` },
        number(n),
      );
    return h("tr", header(labels[truth], "row"), cells.map(cell));
  };
  const top = h(
    "tr",
    h("th"),
    labels.map((label) => header(label, "col")),
  );
  return scrolling(
    "Confusion matrix",
    h("table.confusion", h("thead", top), h("tbody", counts.map(row))),
  );
}
