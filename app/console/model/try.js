// Predicts one row, and explains the prediction.

import { call, get, path } from "../api/client.js";
import { bars } from "../charts/bars.js";
import { badge, card, emptyState, later, warnings } from "../ui/blocks.js";
import { button, form } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import {
  cell,
  distinctly,
  number,
  percent,
  points,
  probabilities,
  probability,
  signed,
  writerOf,
} from "../ui/format.js";
import { levelField } from "./level-field.js";
import { rowFields } from "./row-form.js";
import { datasetOf } from "./sources.js";

const LEVEL = 0.9;

export async function tryView(model, signal) {
  const dataset = await datasetOf(model, signal);
  const fields = h("div.fields.row-fields");
  const answer = h("div.stack", { "aria-live": "polite" });
  const level = levelField(model, LEVEL);
  const target = dataset?.columns.find(({ name }) => name === model.target);
  const write = target ? writerOf(target) : number;
  function clear() {
    edits++;
    fill(
      answer,
      emptyState("tree", "No prediction yet", "Change any value, then predict."),
    );
  }
  let row;
  let edits = 0; // An answer is shown only beside the row that it is for.

  async function startFrom(offset) {
    const route = path`v1/datasets/${model.dataset_id}/rows?limit=1&offset=${offset}`;
    const values = dataset ? (await get(route, { signal })).rows[0] : {};
    row = rowFields(
      model.exposure ? [...model.features, model.exposure] : model.features,
      dataset?.columns ?? [],
      new Map(Object.entries(values)),
    );
    fill(fields, row.fields);
    clear();
  }
  async function submit() {
    const asked = ++edits;
    try {
      const cards = await answerTo(model, row.read(), level.read(), write, signal);
      if (edits !== asked) return;
      fill(answer, cards).firstChild.scrollIntoView({ block: "nearest" });
    } catch (error) {
      clear();
      throw error;
    }
  }

  await startFrom(0);
  const entry = form([fields, level.element], "Predict", submit);
  entry.oninput = clear;
  const another = () => startFrom(Math.floor(Math.random() * dataset.rows));
  if (dataset)
    entry.querySelector(".submit").append(button("button", "Another row", another));
  const about = dataset
    ? "Filled in from the training data. An empty field is a missing value."
    : "Write each value as the training file did. An empty field is a missing value.";
  return h("div.split.even", card("A row", about, entry), answer);
}

async function answerTo(model, row, level, write, signal) {
  const route = path`v1/models/${model.id}`;
  const options = { body: { rows: [row] }, signal };
  const prediction = await predict(route, level, {
    ...options,
    action: "Predicted a row",
  });
  const explanation = call("POST", `${route}/explain`, options);
  return [
    card(
      "Prediction",
      `Of ${model.target}.`,
      prediction.classes
        ? classLabel(prediction, level)
        : quantity(prediction, level, write),
      // A row that is only tried has no outcome to wait for.
      warnings(prediction.warnings.filter(({ code }) => code !== "missing_id")),
    ),
    prediction.quantiles && card("Quantiles", null, quantiles(prediction, write)),
    card(
      "Why",
      null,
      later(explanation.then((answer) => reasons(answer, row, model, write))),
    ),
  ];
}

async function predict(route, level, options) {
  try {
    const query = level ? `?interval=${level}` : "";
    return await call("POST", `${route}/predict${query}`, options);
  } catch (error) {
    if (error.code !== "too_few_rows") throw error;
    const prediction = await predict(route, null, options);
    const message = `Too few rows were held out to vouch for ${percent(level)} of new ones.`;
    return { ...prediction, warnings: [...prediction.warnings, { message }] };
  }
}

function quantity({ predictions, lower = [], upper = [] }, level, write) {
  const [value, low, high] = distinctly([...predictions, ...lower, ...upper], write);
  const ends = low && h("span.muted", `${percent(level)} interval: ${low} to ${high}`);
  return h("p", h("output", value), ends);
}

function classLabel(prediction, level) {
  const {
    predictions: [predicted],
    classes,
    probabilities: [chances],
    sets,
  } = prediction;
  const items = classes
    .map((each, i) => ({ label: String(each), value: chances[i] }))
    .sort((a, b) => b.value - a.value);
  const likely = sets?.[0].map((each) => badge(String(each)));
  return [
    h("output", String(predicted)),
    h("p.muted", decision(prediction)),
    bars("Probabilities", items, probability),
    sets && h("p.row", h("span.muted", `${percent(level)} set:`), likely),
  ];
}

function decision({ classes, probabilities: [chances], positive_class, threshold }) {
  if (threshold == null) return `It is the likeliest of ${classes.length} classes.`;
  const chance = chances[classes.indexOf(positive_class)];
  const [has, needs] = probabilities([chance, threshold]);
  const reaches = chance >= threshold;
  const stands = `The probability of “${positive_class}” is ${has}, which ${reaches ? "reaches" : "is below"} the threshold of ${needs}.`;
  const overruled = reaches ? chance < 0.5 : chance > 0.5;
  return overruled
    ? `${stands} That decides, though the other class is likelier.`
    : stands;
}

function quantiles({ quantiles: levels, quantile_values: [values] }, write) {
  const items = levels.map((level, i) => ({ label: String(level), value: values[i] }));
  const texts = distinctly(values, write);
  return bars("Quantiles", items, (value) => texts[values.indexOf(value)]);
}

// A sum of contributions can miss 0 or 1 by its rounding.
const clamp = (chance) => (chance < 1e-12 ? 0 : Math.min(chance, 1));

function reasons(
  { features, predictions, base_values: [base], contributions: [shares] },
  row,
  { task },
  write,
) {
  const total = shares.reduce((sum, share) => sum + share, base);
  const label = (name) => [name, " ", h("span.muted", `= ${cell(row[name])}`)];
  const items = features
    .map((name, i) => ({ label: label(name), value: shares[i] }))
    .sort((a, b) => Math.abs(b.value) - Math.abs(a.value));
  const [subject, [usual, moved], writeShare] =
    task === "regression"
      ? ["prediction", distinctly([base, total], write), signed]
      : [
          `probability of “${predictions[0]}”`,
          probabilities([base, clamp(total)]),
          points,
        ];
  const story = `The ${subject} is ${usual} on average. This row's values move it to ${moved}.`;
  return [h("p.muted", story), bars("Contributions", items, writeShare)];
}
