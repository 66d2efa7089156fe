// A model's analyses: starting one, and the results so far.

import { call, path } from "../api/client.js";
import { may } from "../api/session.js";
import { kindTitle } from "../job/facts.js";
import { card, emptyState } from "../ui/blocks.js";
import { form } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { analysisFields } from "./analysis-fields.js";
import { runs } from "./runs.js";
import { datasetOf } from "./sources.js";

const QUESTIONS = {
  bias_variance: "Which of the two does the ensemble cut, against its base learner?",
  permutation_importance: "How much worse does it score when one column is shuffled?",
  partial_dependence: "How does the mean prediction follow each important column?",
  evaluation: "How does it score on another dataset, and which columns have drifted?",
};

export async function analysesView(model, signal) {
  const kinds = Object.entries(QUESTIONS);
  const titles = Object.fromEntries(kinds.map(([type]) => [type, kindTitle(type)]));
  const [training, past] = await Promise.all([
    datasetOf(model, signal),
    runs(model, titles, signal),
  ]);
  if (!may("write")) {
    if (past.element.hasChildNodes()) return past.element;
    return emptyState("clock", "No analyses yet", "Running one takes a write key.");
  }
  function starter([type, about]) {
    const fields = analysisFields(type, model, training);
    async function submit() {
      const route = path`v1/models/${model.id}/analyses`;
      const body = { type, ...fields.read() };
      past.add(await call("POST", route, { body, action: "Started an analysis" }));
    }
    const element = card(titles[type], about, form(fields.element, "Run", submit));
    element.classList.toggle("whole", type === "evaluation");
    return element;
  }
  // Bias and variance are parts of the squared error, which a quantile does not lower.
  const fitting = kinds.filter(
    ([type]) => !(model.quantiles && type === "bias_variance"),
  );
  return [h("div.charts", fitting.map(starter)), past.element];
}
