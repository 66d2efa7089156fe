// What each threshold would do, and making a version that has another.

import { call, get, path } from "../api/client.js";
import { may } from "../api/session.js";
import { plot } from "../charts/plot.js";
import { card } from "../ui/blocks.js";
import { button, form } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { distinctly, number, percent, probability, score } from "../ui/format.js";
import { go, modelLink } from "../ui/links.js";
import { table } from "../ui/table.js";
import { thresholdFields, tunedFor } from "./threshold-fields.js";

const RECALLS = [0.1, 0.25, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99];

export function thresholdInWords({ threshold, options }) {
  const rule = tunedFor(options.threshold);
  return number(threshold) + (rule ? `, tuned for ${rule}` : "");
}

export async function thresholdView(model, signal) {
  const report = await get(path`v1/models/${model.id}/report`, { signal });
  const [curve] = report.precision_recall;
  const change = may("write") && changeForm(model, signal);
  const now = `A row is “${model.positive_class}” from a probability of ${thresholdInWords(model)}.`;
  const about = `On held-out rows. Recall is the share of “${model.positive_class}” that is caught, and precision the share of those calls that are right.`;
  return [
    card("Threshold in force", null, h("p", now), change?.element),
    curve
      ? h(
          "div.charts",
          card("By threshold", about, chart(curve, model.threshold)),
          card("Some thresholds", null, candidates(curve, change?.use)),
        )
      : h("p.muted", "It has no held-out rows of both classes to try thresholds on."),
  ];
}

function changeForm(model, signal) {
  const place = h("div.fields.roomy");
  let fields;
  function show(threshold) {
    fields = thresholdFields(threshold);
    fill(place, fields.element);
  }
  async function submit() {
    const version = await call("POST", path`v1/models/${model.id}/versions`, {
      body: { threshold: fields.read() ?? 0.5 },
      action: "Changed a threshold",
    });
    if (!signal.aborted) go(modelLink(version.id));
  }
  show(model.options.threshold);
  const note = `Another threshold makes the next version of ${model.name}, with nothing trained. No alias moves.`;
  const element = form([place, h("small.muted", note)], "Make a new version", submit);
  function use(threshold) {
    show(threshold);
    place.querySelector("input").focus();
  }
  return { element, use };
}

function chart({ thresholds: x, precision, recall }, threshold) {
  return plot("Precision and recall by threshold", {
    traces: [
      { name: "Precision", x, y: precision },
      { name: "Recall", x, y: recall },
      { guide: true, x: [threshold, threshold], y: [0, 1] },
    ],
    x: { title: "Threshold (dashed: in force)" },
    y: { title: "Share", range: [-0.02, 1.02] },
  });
}

function candidates({ thresholds, precision, recall, prevalence }, use) {
  const reaching = RECALLS.map((least) => recall.findIndex((each) => each >= least));
  const places = [...new Set(reaching)];
  const texts = distinctly(
    places.map((i) => thresholds[i]),
    score,
  );
  const text = (i) => texts[places.indexOf(i)];
  const take = (i) =>
    button("button.link", "Use", () => use(thresholds[i]), {
      "aria-label": `Use ${text(i)}`,
    });
  const figure = (title, cell) => ({ title, style: "numeric", cell });
  const columns = [
    figure("Threshold", text),
    figure("Recall", (i) => percent(recall[i])),
    figure("Precision", (i) => percent(precision[i])),
    figure("Rows called", (i) => probability((prevalence * recall[i]) / precision[i])),
    use && figure("", take),
  ];
  return table("Some thresholds", columns.filter(Boolean), places);
}
