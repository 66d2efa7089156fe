// Controls for a value, made from its schema. Each calls `set` with what it then holds,
// and a blank one with undefined. Whether a value is right is for the API to say.

import { field, select } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { picker } from "../ui/picker.js";
import { placed } from "./faults.js";
import { formsOf } from "./schema.js";

const WORDS = new Map([
  ["none", null],
  ["null", null],
  ["true", true],
  ["false", false],
]);

export const isObject = (value) => value?.constructor === Object;

/** `object` with one field changed or dropped, or undefined if that leaves it empty. */
export function withField(object, name, value) {
  const changed = { ...(isObject(object) && object), [name]: value };
  if (value === undefined) delete changed[name];
  return Object.keys(changed).length > 0 ? changed : undefined;
}

function write(value) {
  const item = (each) =>
    typeof each === "object" && each ? JSON.stringify(each) : String(each ?? "none");
  return Array.isArray(value) ? value.map(item).join(", ") : item(value);
}

function parseOne(text) {
  if (WORDS.has(text.toLowerCase())) return WORDS.get(text.toLowerCase());
  return Number.isFinite(Number(text)) ? Number(text) : text;
}

function parseList(text) {
  try {
    return JSON.parse(`[${text}]`);
  } catch {
    return text
      .split(/[,\s]+/)
      .filter(Boolean)
      .map(parseOne);
  }
}

/** A value that is none of the `choices` becomes one more, so that it is not lost. */
export function choice(choices, value, set) {
  const known = value == null || choices.some(([each]) => each === value);
  const element = select(known ? choices : [...choices, [value, write(value)]], value);
  element.onchange = () => set(element.chosen);
  return element;
}

/** For one value, or a list of them with commas between. */
export function input(schema, value, set) {
  const forms = formsOf(schema).filter(({ type }) => type !== "null");
  const usual = "default" in schema ? `Default: ${write(schema.default)}` : "Default";
  const listed = forms.map((f) => (f.type === "boolean" ? [true, false] : f.enum));
  if (listed.length > 0 && listed.every(Boolean)) {
    const choices = listed.flat().map((each) => [each, write(each)]);
    return choice([[undefined, usual], ...choices], value, set);
  }
  const parse = forms.some(({ type }) => type === "array") ? parseList : parseOne;
  return h("input", {
    value: value !== undefined && write(value),
    placeholder: "default" in schema && usual,
    autocapitalize: "off",
    autocomplete: "off",
    oninput: ({ target }) =>
      set(target.value.trim() ? parse(target.value.trim()) : undefined),
  });
}

/**
 * For an object whose keys are picked from `source`. A new key gets the value `start`,
 * and `draw(key, value, set)` gives its fields.
 */
export function entries({ source, start, draw }, value, set) {
  const held = new Map(Object.entries(isObject(value) ? value : {}));
  const initial = [...held.keys()].map((key) => [key, key]);
  const keys = picker(source, { multiple: true, initial, placeholder: "Choose some" });
  const rows = h("div.fields.entries.slot");
  const publish = () => set(held.size > 0 ? Object.fromEntries(held) : undefined);

  function redraw() {
    const row = ([key, each]) =>
      draw(key, each, (changed) => {
        held.set(key, changed);
        publish();
      });
    fill(rows, [...held].map(row));
  }

  keys.onchange = () => {
    for (const key of held.keys()) if (!keys.chosen.includes(key)) held.delete(key);
    for (const key of keys.chosen) if (!held.has(key)) held.set(key, start);
    publish();
    redraw();
  };
  redraw();
  return h("div.picker", keys, rows);
}

/** A labelled control for the value at `loc`. `source` offers keys, if it needs any. */
export function parameter(loc, schema, value, set, source) {
  const name = loc.at(-1);
  const [{ properties, additionalProperties: item, description }] = formsOf(schema);
  if (properties) {
    const part = ([key, inner]) =>
      parameter([...loc, key], inner, value?.[key], (changed) => {
        value = withField(value, key, changed);
        set(value);
      });
    const about = h("small.muted", description?.split("\n")[0].replaceAll("`", "'"));
    const parts = h("div.fields", Object.entries(properties).map(part));
    return placed(loc, h("fieldset.whole", h("legend", name), about, parts));
  }
  if (item) {
    const draw = (key, each, setEach) =>
      parameter([...loc, key], item, each, (changed) => setEach(changed ?? {}));
    const control = entries({ source, start: {}, draw }, value, set);
    const element = placed(loc, field(name, control, schema.description));
    element.classList.add("whole");
    return element;
  }
  const lifts = "default" in schema && formsOf(schema).some((f) => f.type === "null");
  const hint = [schema.description, lifts && "It may be 'none'."].filter(Boolean);
  return placed(loc, field(name, input(schema, value, set), hint.join(" ") || null));
}
