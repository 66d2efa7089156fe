// What each kind of job shows once it has succeeded.

import { bars } from "../charts/bars.js";
import { badge, card, later, warnings } from "../ui/blocks.js";
import { h } from "../ui/dom.js";
import { count, score } from "../ui/format.js";
import { datasetLink, modelLink } from "../ui/links.js";
import { dependenceCharts } from "./dependence.js";
import { evaluation, sideTitle } from "./evaluation.js";
import { metricTitle } from "./metrics.js";
import { storedPredictions } from "./predictions.js";
import { datasetOf } from "./sources.js";
import { specTitle } from "./tree.js";

// Each takes the result, its job, and a signal to stop.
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

  async batch_prediction(result, _job, signal) {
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
  const link = (text, href) => (text ? h("a", { href }, text) : null);
  const model = link(sideTitle(job, "model"), modelLink(job.model_id));
  const other = link(sideTitle(job, "against"), modelLink(job.against_id));
  const subject = h(
    "p",
    model ?? "A deleted model",
    job.result.comparison && [" against ", other ?? "a deleted model"],
    " on ",
    link(job.dataset_name, datasetLink(job.dataset_id)) ?? "a deleted dataset",
  );
  return [subject, await VIEWS[job.kind](job.result, job, signal)].flat();
}
