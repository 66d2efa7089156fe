// Predicts one row, and explains the prediction.

import { call, find, get, path } from "../api/client.js";
import { bars } from "../charts/bars.js";
import { card, emptyState, later, warnings } from "../ui/blocks.js";
import { button, form } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { NOTHING, number, percent, score, signed } from "../ui/format.js";
import { rowFields } from "./row-form.js";

const LEVEL = 0.9;

export async function tryView(model, signal) {
  const dataset = await find(path`v1/datasets/${model.dataset_id}`, { signal });
  const fields = h("div.fields.row-fields");
  const answer = h("div.stack", { "aria-live": "polite" });
  let row;

  async function startFrom(offset) {
    const route = path`v1/datasets/${model.dataset_id}/rows?limit=1&offset=${offset}`;
    const values = dataset ? (await get(route, { signal })).rows[0] : {};
    row = rowFields(
      model.exposure ? [...model.features, model.exposure] : model.features,
      dataset?.columns ?? [],
      new Map(Object.entries(values)),
    );
    fill(fields, row.fields);
    fill(
      answer,
      emptyState("tree", "No prediction yet", "Change any value, then predict."),
    );
  }
  async function submit() {
    fill(answer, await predict(model, row.read(), signal));
    answer.firstChild.scrollIntoView({ block: "nearest" });
  }

  await startFrom(0);
  const entry = form(fields, "Predict", submit);
  const another = () => startFrom(Math.floor(Math.random() * dataset.rows));
  if (dataset)
    entry.querySelector(".submit").append(button("button", "Another row", another));
  const about = dataset
    ? "Filled in from the training data. An empty field is a missing value."
    : "Write each value as the training file did. An empty field is a missing value.";
  return h("div.split.even", card("A row", about, entry), answer);
}

async function predict(model, row, signal) {
  const route = path`v1/models/${model.id}`;
  const options = { body: { rows: [row] }, signal };
  const prediction = await call("POST", `${route}/predict`, {
    ...options,
    action: "Predicted a row",
  });
  // A model with too few validation rows refuses an interval, and still predicts.
  const range =
    model.task === "regression" &&
    (await call("POST", `${route}/predict?interval=${LEVEL}`, options).catch(
      () => null,
    ));
  const explanation = call("POST", `${route}/explain`, options);
  return [
    card(
      "Prediction",
      `Of ${model.target}.`,
      outcome(prediction, range),
      warnings(prediction.warnings),
    ),
    prediction.quantiles && card("Quantiles", null, quantiles(prediction)),
    card("Why", null, later(explanation.then((answer) => reasons(answer, row, model)))),
  ];
}

function outcome({ predictions: [predicted], classes, probabilities }, range) {
  if (!classes) {
    const ends = range && `${number(range.lower[0])} to ${number(range.upper[0])}`;
    return h(
      "p",
      h("output", number(predicted)),
      range && h("span.muted", `${percent(LEVEL)} interval: ${ends}`),
    );
  }
  const chances = classes
    .map((label, i) => ({ label: String(label), value: probabilities[0][i] }))
    .sort((a, b) => b.value - a.value);
  return [h("output", String(predicted)), bars("Probabilities", chances, percent)];
}

function quantiles({ quantiles: levels, quantile_values: [values] }) {
  const items = levels.map((level, i) => ({ label: String(level), value: values[i] }));
  return bars("Quantiles", items, number);
}

function reasons(
  { features, predictions, base_values: [base], contributions: [shares] },
  row,
  { task },
) {
  const total = shares.reduce((sum, share) => sum + share, base);
  const label = (name) => [
    name,
    " ",
    h("span.muted", `= ${String(row[name] ?? NOTHING)}`),
  ];
  const items = features
    .map((name, i) => ({ label: label(name), value: shares[i] }))
    .sort((a, b) => Math.abs(b.value) - Math.abs(a.value));
  const points = (share) => `${share > 0 ? "+" : ""}${(share * 100).toFixed(1)} pts`;
  const [subject, write, writeShare] =
    task === "regression"
      ? ["prediction", score, signed]
      : [`probability of ${predictions[0]}`, percent, points];
  const story = `The ${subject} is ${write(base)} on average. This row's values move it to ${write(total)}.`;
  return [h("p.muted", story), bars("Contributions", items, writeShare)];
}
