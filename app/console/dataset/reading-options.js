// Fields for how to read a file. Each bears the name that the API's errors use for it.

import { field, select } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { among, asChoices, picker, textList } from "../ui/picker.js";
import { datasetPicker } from "./picker.js";

const TYPES = {
  category: "categories",
  text: "free text",
  number: "numbers",
  integer: "whole numbers",
  boolean: "true or false",
  datetime: "dates",
};

// Each kind of field takes the option's value, and gives a control with `.chosen`.

const oneOf = (choices) => (value) =>
  select([[undefined, "Automatic"], ...choices], value);

const typed = (parse, attributes) => (value) => {
  const control = h("input", { placeholder: "Automatic", value, ...attributes });
  const get = () => {
    if (control.value === String(value)) return value;
    return control.value ? parse(control.value) : undefined;
  };
  return Object.defineProperty(control, "chosen", { get });
};

const whole = (min) => typed(Number, { type: "number", min });

// biome-ignore format: one option to a line
const OPTIONS = [
  ["delimiter", "Between cells", oneOf([[",", "Comma"], [";", "Semicolon"], ["\t", "Tab"], ["|", "Bar"], [" ", "Spaces"], [":", "Colon"], ["~", "Tilde"], ["^", "Caret"], ["\x01", "Control-A"]])],
  ["quote", "Around cells", oneOf([['"', "Double quotes"], ["'", "Single quotes"], ["none", "Nothing"]])],
  ["escape", "A quote in a cell", oneOf([["double", 'Doubled: ""'], ["backslash", 'Escaped: \\"']])],
  ["decimal", "Decimal mark", oneOf([[".", "Point: 1.5"], [",", "Comma: 1,5"]])],
  ["thousands", "Thousands mark", oneOf([[",", "1,000"], [".", "1.000"], [" ", "1 000"], ["'", "1'000"]])],
  ["day_first", "01/02 is in", oneOf([[true, "February"], [false, "January"]])],
  ["latest_year", "Two-digit years end with", whole(100)],
  ["header", "First row", oneOf([[true, "Column names"], [false, "Data"]])],
  ["header_rows", "Rows of names", whole(1)],
  ["skip_rows", "Lines above", whole(0)],
  ["skip_footer", "Rows of notes below", whole(0)],
  ["encoding", "Text encoding", typed(String)],
  ["sheet", "Sheet's name", typed(String)],
  ["unquoted_missing", "NA without quotes", oneOf([[true, "Is missing"], [false, "May be a label"]])],
];

/** With a `dataset`, they start as its file was read, and offer its columns. */
export function readingOptions(dataset) {
  const given = dataset?.options ?? {};
  const columns = (initial = []) =>
    dataset
      ? picker(among(asChoices(dataset.columns.map(({ name }) => name))), {
          multiple: true,
          initial: asChoices(initial),
          placeholder: "Columns",
        })
      : textList(initial, { placeholder: "A column's name, then Enter" });
  const typedAs = (type) =>
    Object.keys(given.types ?? {}).filter((name) => given.types[name] === type);

  const short = OPTIONS.map(([name, label, make]) => [
    name,
    label,
    make(given[name] ?? undefined),
  ]);
  const long = [
    ["missing", "Texts for no value", textList(given.missing)],
    ["not_missing", "Texts that stay labels", textList(given.not_missing)],
    ["case_sensitive", "Upper and lower case differ in", columns(given.case_sensitive)],
    ["like", "Read like the dataset", datasetPicker({ placeholder: "None" })],
  ];
  const types = Object.keys(TYPES).map((type) => [type, columns(typedAs(type))]);
  const named = ([name, label, control]) => field(label, control, h("code", name));

  function read() {
    const values = [...short, ...long].map(([name, , { chosen }]) => [name, chosen]);
    const typeOf = types.flatMap(([type, { chosen }]) =>
      chosen.map((name) => [name, type]),
    );
    if (typeOf.length > 0) values.push(["types", Object.fromEntries(typeOf)]);
    return Object.fromEntries(
      values.filter(([, value]) => value !== undefined && value.length !== 0),
    );
  }
  const element = h(
    "details",
    h("summary", "Reading options"),
    h("div.fields", short.map(named)),
    h(
      "div.fields.roomy",
      long.map(named),
      types.map(([type, control]) =>
        named(["types", `Read as ${TYPES[type]}`, control]),
      ),
    ),
  );
  return { element, read };
}
