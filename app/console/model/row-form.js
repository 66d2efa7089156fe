// Fields for one row of a model's features.

import { field, numberInput, select } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { isNumeric } from "../ui/format.js";

const TRUTHS = [
  [null, "Missing"],
  [true, "true"],
  [false, "false"],
];

/** Without `columns` every field is text, which the API reads as the file was read. */
export function rowFields(features, columns, values) {
  const byName = new Map(columns.map((column) => [column.name, column]));
  const initial = (name) =>
    byName.get(name)?.type === "datetime"
      ? values.get(name)?.replace("T00:00:00Z", "")
      : values.get(name);
  // A value is read from its field only once edited, since a field would drop line breaks.
  const row = new Map(features.map((name) => [name, initial(name) ?? null]));
  const fields = features.map((name, index) => {
    const column = byName.get(name) ?? { top: [] };
    const [control, read, suggestions] = controlFor(column, row.get(name), index);
    control.addEventListener("input", () => row.set(name, read()));
    return [field(name, control), suggestions];
  });
  return { fields, read: () => Object.fromEntries(row) };
}

function controlFor(column, value, index) {
  if (column.type === "boolean") {
    const choice = select(TRUTHS, value);
    return [choice, () => choice.chosen];
  }
  if (isNumeric(column)) {
    const input = numberInput({ value, placeholder: "Missing" });
    return [input, () => input.chosen ?? null];
  }
  const list = `values-${index}`;
  const input = h("input", {
    value,
    list,
    placeholder: "Missing",
    autocomplete: "off",
  });
  const options = column.top.map(({ value }) => h("option", { value: String(value) }));
  return [input, () => input.value || null, h("datalist", { id: list }, options)];
}
