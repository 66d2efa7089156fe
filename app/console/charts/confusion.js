// The confusion matrix, shaded by each cell's share of its true class.

import { h } from "../ui/dom.js";
import { number, percent } from "../ui/format.js";
import { scrolling } from "../ui/table.js";

const MOST_ROOMY_CLASSES = 6;

export const isCrowded = ({ labels }) => labels.length > MOST_ROOMY_CLASSES;

export function confusionMatrix(matrix) {
  const { labels, counts } = matrix;
  const crowded = isCrowded(matrix);
  const header = (label, scope) =>
    h("th", { scope, title: String(label) }, h("span", String(label)));
  const row = (cells, truth) => {
    const total = cells.reduce((sum, n) => sum + n, 0) || 1;
    const cell = (n, guess) => {
      if (crowded && n === 0) return h("td.none");
      const title = `${percent(n / total)} of ${labels[truth]} were called ${labels[guess]}`;
      const style = guess === truth ? "td" : "td.wrong";
      return h(style, { "--share": n / total, title }, number(n));
    };
    return h("tr", header(labels[truth], "row"), cells.map(cell));
  };
  const top = h(
    "tr",
    h("th"),
    labels.map((label) => header(label, "col")),
  );
  return scrolling(
    "Confusion matrix",
    h(
      crowded ? "table.confusion.crowded" : "table.confusion",
      h("thead", top),
      h("tbody", counts.map(row)),
    ),
  );
}
