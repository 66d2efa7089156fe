// Fields for how to read a file. Each bears the name that the API's errors use for it.

import { field, select } from "../ui/controls.js";
import { h } from "../ui/dom.js";

function choice(...choices) {
  const control = select([[undefined, "Automatic"], ...choices]);
  return [control, () => control.chosen];
}

function typed(parse, attributes = {}) {
  const control = h("input", { placeholder: "Automatic", ...attributes });
  return [control, () => (control.value ? parse(control.value) : undefined)];
}

const list = (text) => text.split(",").map((item) => item.trim());
const categories = (text) =>
  Object.fromEntries(list(text).map((name) => [name, "category"]));

export function readingOptions() {
  const rows = { type: "number", min: 0 };
  const options = [
    [
      "delimiter",
      "Between cells",
      choice(
        [",", "Comma"],
        [";", "Semicolon"],
        ["\t", "Tab"],
        ["|", "Bar"],
        [" ", "Spaces"],
      ),
    ],
    [
      "quote",
      "Around cells",
      choice(['"', "Double quotes"], ["'", "Single quotes"], ["none", "Nothing"]),
    ],
    [
      "escape",
      "A quote in a cell",
      choice(["double", 'Doubled: ""'], ["backslash", 'Escaped: \\"']),
    ],
    ["decimal", "Decimal mark", choice([".", "Point: 1.5"], [",", "Comma: 1,5"])],
    ["day_first", "01/02 is in", choice([true, "February"], [false, "January"])],
    ["header", "First row", choice([true, "Column names"], [false, "Data"])],
    ["header_rows", "Rows of names", typed(Number, { ...rows, min: 1 })],
    ["skip_rows", "Lines above", typed(Number, rows)],
    ["skip_footer", "Rows of notes below", typed(Number, rows)],
    ["encoding", "Text encoding", typed(String)],
    ["sheet", "Sheet's name", typed(String)],
    ["missing", "Texts for no value", typed(list, { placeholder: "Text, text" })],
    [
      "types",
      "Read as categories",
      typed(categories, { placeholder: "Column, column" }),
    ],
  ];
  const fields = options.map(([name, label, [control]]) =>
    field(label, control, h("code", name)),
  );
  const values = () => options.map(([name, , [, read]]) => [name, read()]);
  return {
    element: h("details", h("summary", "Reading options"), h("div.fields", fields)),
    read: () => Object.fromEntries(values().filter(([, value]) => value !== undefined)),
  };
}
