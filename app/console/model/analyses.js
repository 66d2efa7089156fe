// Starts an analysis of a model. Its job's page shows the result.

import { call, newest, path } from "../api/client.js";
import { card } from "../ui/blocks.js";
import { field, form, select } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { when } from "../ui/format.js";
import { go, jobLink } from "../ui/links.js";
import { modelTitle } from "./comparison.js";

export const ANALYSES = {
  bias_variance: {
    title: "Bias and variance",
    about: "Which of the two does the ensemble cut, against its base learner?",
  },
  permutation_importance: {
    title: "Permutation importance",
    about: "How much worse does it score when one column is shuffled?",
  },
  partial_dependence: {
    title: "Partial dependence",
    about: "How does the mean prediction follow each important column?",
  },
  evaluation: {
    title: "Evaluation",
    about: "How does it score on another dataset, and which columns have drifted?",
  },
};

export async function analysesView(model, signal) {
  const [datasets, models] = await Promise.all([
    newest("v1/datasets", { signal }),
    newest("v1/models", { signal }),
  ]);
  const starter = ([type, { title, about }]) => {
    const extra =
      type === "evaluation" ? evaluationFields(model, datasets, models) : {};
    async function submit() {
      const body = { type, ...extra.read?.() };
      const route = path`v1/models/${model.id}/analyses`;
      go(
        jobLink(
          (await call("POST", route, { body, action: "Started an analysis" })).id,
        ),
      );
    }
    const element = card(
      title,
      about,
      extra.obstacle ?? form(extra.element, "Run", submit),
    );
    element.classList.toggle("whole", type === "evaluation");
    return element;
  };
  return h("div.charts", Object.entries(ANALYSES).map(starter));
}

function evaluationFields(model, datasets, models) {
  const others = datasets.filter(({ id }) => id !== model.dataset_id);
  if (others.length === 0) {
    const link = h("a", { href: "#/datasets" }, "Add a dataset");
    return { obstacle: h("p", link, " that the model was not trained on.") };
  }
  const rivals = models.filter(
    ({ id, target }) => id !== model.id && target === model.target,
  );
  const dataset = select(
    others.map(({ id, name, created_at }) => [id, `${name} (${when(created_at)})`]),
  );
  const against = select([
    [undefined, "No other model"],
    ...rivals.map((m) => [m.id, modelTitle(m)]),
  ]);
  return {
    element: h(
      "div.fields.roomy",
      field("Dataset", dataset),
      field("Compare with", against),
    ),
    read: () => ({ dataset_id: dataset.chosen, against: against.chosen }),
  };
}
