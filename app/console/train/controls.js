// The training form's controls. Each takes {goal, schema, value, set}, and the functions
// `columns` and `others`, which give all columns and those besides the target.

import { metricTitle } from "../model/metrics.js";
import { thresholdFields } from "../model/threshold-fields.js";
import { choice, entries, input } from "../spec/inputs.js";
import { formsOf } from "../spec/schema.js";
import { field } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { isNumeric, modelTitle, words } from "../ui/format.js";
import { among, asChoices, fromList, orTyped, picker } from "../ui/picker.js";
import { knownClasses, suitsGoal } from "./goal.js";

const DIRECTIONS = [
  [1, "Never falls as it grows"],
  [-1, "Never rises as it grows"],
  [0, "Either way"],
];

export const typed =
  (placeholder) =>
  ({ schema, value, set }) =>
    Object.assign(input(schema, value, set), placeholder && { placeholder });

export const modelName = ({ value, set }) =>
  h("input", {
    value,
    placeholder: "After the dataset and target",
    oninput: ({ target }) => set(target.value.trim() || undefined),
  });

/** For what is on unless it is switched off. */
export const onOrOff =
  (on, off) =>
  ({ value, set }) =>
    choice(
      [
        [undefined, on],
        [false, off],
      ],
      value === false ? false : undefined,
      set,
    );

const listed = (schema) => formsOf(schema)[0].enum;

/** The values that the schema lists, with any `titles` of their own. */
export const named =
  (titles = {}) =>
  ({ schema, value, set }) => {
    const names = listed(schema).filter((name) => name !== schema.default);
    const choices = names.map((name) => [name, titles[name] ?? words(name)]);
    const given = value === schema.default ? undefined : value;
    return choice([[undefined, "Automatic"], ...choices], given, set);
  };

export function metric({ goal, schema, value, set }) {
  const names = listed(schema).filter((name) => suitsGoal(name, goal));
  const choices = names.map((name) => [name, metricTitle(name)]);
  return choice([[undefined, "Automatic"], ...choices], value, set);
}

function picked(source, { value, set }, options) {
  const given = asChoices([value ?? []].flat());
  const initial = options.multiple ? given : given[0];
  const element = picker(source, { initial, ...options });
  element.onchange = () =>
    set(element.chosen?.length === 0 ? undefined : element.chosen);
  return element;
}

const columnSource = (columns) =>
  among(() => columns().map(({ name, type }) => [name, name, type]));

export const target = (bound) =>
  picked(columnSource(bound.columns), bound, { required: true });

/** For a column besides the target, or for several if the schema is a list's. */
export const columns =
  (placeholder, suits = () => true) =>
  (bound) => {
    const source = columnSource(() => bound.others().filter(suits));
    const multiple = formsOf(bound.schema)[0].type === "array";
    return picked(source, bound, { multiple, placeholder });
  };

export function earlierModel(bound) {
  const choiceOf = (model) => [
    modelTitle(model),
    modelTitle(model),
    `predicts ${model.target}`,
  ];
  // Lists search names, so a version that is typed is taken as it stands.
  const source = (typed) =>
    /@./.test(typed)
      ? { choices: asChoices([typed]) }
      : fromList("v1/models", choiceOf)(typed.replace("@", ""));
  return picked(source, bound, { placeholder: "None" });
}

export const positiveClass = ({ goal, value, set }) =>
  choice(
    [[undefined, "Automatic"], ...asChoices(knownClasses(goal.target))],
    value,
    set,
  );

export function threshold({ value, set }) {
  const { element, read } = thresholdFields(value);
  element.oninput = element.onchange = () => set(read());
  return element;
}

export function classWeights({ goal, schema, value, set }) {
  const byClass = typeof value === "object" && value ? value : {};
  const labels = asChoices(knownClasses(goal.target).map(String));
  const { additionalProperties: weight } = formsOf(schema)[1];
  const draw = (label, each, setEach) =>
    field(`Weight of ${label}`, input(weight, each, setEach));
  const details = h("div.contents");

  function show(rule) {
    const table = { source: orTyped(among(labels)), start: 1, draw };
    const hint = "Type a class if it is not listed. The others weigh 1.";
    fill(
      details,
      rule === byClass && field("Classes to weigh", entries(table, rule, set), hint),
    );
  }

  const rules = [
    [undefined, "As common as they are"],
    ["balanced", "Balanced"],
    [byClass, "Set for each class"],
  ];
  const rule = choice(rules, value, (chosen) => {
    set(chosen);
    show(chosen);
  });
  show(value);
  const hint = "Balanced gives every class the same weight in all.";
  return h("div.contents", field("Class weights", rule, hint), details);
}

export function directions({ others, value, set }) {
  const source = columnSource(() => others().filter(isNumeric));
  const draw = (name, sign, setSign) =>
    field(`With ${name}`, choice(DIRECTIONS, sign, setSign));
  return entries({ source, start: 1, draw }, value, set);
}
