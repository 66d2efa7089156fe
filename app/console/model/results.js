// What each kind of job shows once it has succeeded.

import { bars } from "../charts/bars.js";
import { badge, card, later, warnings } from "../ui/blocks.js";
import { h } from "../ui/dom.js";
import { count, score } from "../ui/format.js";
import { datasetLink, modelLink } from "../ui/links.js";
import { modelTitle } from "./comparison.js";
import { dependenceCharts } from "./dependence.js";
import { evaluation } from "./evaluation.js";
import { metricTitle } from "./metrics.js";
import { storedPredictions } from "./predictions.js";
import { datasetOf, modelOf } from "./sources.js";
import { specTitle } from "./tree.js";

// Each takes the result, and {request, model, rival, signal}.
const VIEWS = {
  bias_variance({ ensemble, base_learner, members, rows, loss }) {
    const learners = [ensemble, ...(members.length > 0 ? members : [base_learner])];
    const name = (learner) => [
      specTitle(learner.spec),
      " ",
      learner === ensemble && badge("ensemble", "good"),
    ];
    const part = (title, key) => {
      const items = learners.map((learner) => ({
        label: name(learner),
        value: learner[key],
      }));
      return card(title, null, bars(title, items, score));
    };
    const about = `${loss === "squared" ? "Squared" : "Zero-one"} loss on ${count(rows, "held-out row")}. Lower is better.`;
    const parts = [
      part("Bias", "bias"),
      part("Variance", "variance"),
      part("Loss", "loss"),
    ];
    return [h("p.muted", about), h("div.charts", parts)];
  },

  permutation_importance({ metric, baseline, importances }) {
    const items = importances.map(({ column, importance }) => ({
      label: column,
      value: importance,
    }));
    const about = `How much worse ${metricTitle(metric)} gets from ${score(baseline)} when a column is shuffled.`;
    return card("Importance", about, bars("Importance", items, score));
  },

  partial_dependence: dependenceCharts,

  evaluation,

  async batch_prediction(result, { signal }) {
    const dataset = await datasetOf(result, signal);
    if (!dataset) return h("p.muted", "The predictions have since been deleted.");
    return storedPredictions(dataset, signal);
  },
};

export const resultView = (job, signal) => [
  warnings(job.result.warnings ?? []),
  job.kind in VIEWS && h("div.stack", later(drawn(job, signal))),
];

async function drawn(job, signal) {
  const { result, request } = job;
  const [model, dataset, rival] = await Promise.all([
    modelOf(job, signal),
    datasetOf(job, signal),
    result.comparison && modelOf(result.comparison, signal),
  ]);
  const subject = h(
    "p",
    named(model),
    result.comparison && [" against ", named(rival)],
    " on ",
    dataset
      ? h("a", { href: datasetLink(dataset.id) }, dataset.name)
      : "a deleted dataset",
  );
  const view = await VIEWS[job.kind](result, { request, model, rival, signal });
  return [subject, view].flat();
}

const named = (model) =>
  model ? h("a", { href: modelLink(model.id) }, modelTitle(model)) : "a deleted model";
