// Labelled bars, drawn as a table so that long labels wrap and screen readers read them.

import { button } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";

const SHOWN_AT_FIRST = 10;

/** `items` are {label, value}. Negative values run left, in a second colour. */
export function bars(title, items, write) {
  const values = items.map(({ value }) => value);
  const low = Math.min(0, ...values);
  const span = Math.max(0, ...values) - low || 1;
  const row = ({ label, value }) => {
    const extent = {
      "--from": (Math.min(0, value) - low) / span,
      "--size": Math.abs(value) / span,
    };
    return h(
      "tr",
      h("th", { scope: "row" }, label),
      h("td", h(value < 0 ? "div.negative" : "div", extent)),
      h("td", write(value)),
    );
  };
  const body = h("tbody", items.slice(0, SHOWN_AT_FIRST).map(row));
  const all = button("button.link.muted", `Show all ${items.length}`, () => {
    fill(body, items.map(row));
    all.remove();
  });
  return h(
    "div.bars",
    h("table", { "aria-label": title }, body),
    items.length > SHOWN_AT_FIRST && all,
  );
}
