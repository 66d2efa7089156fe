// The metrics of live predictions, beside those that validation reported.

import { interval, metricTitle } from "../model/metrics.js";
import { card } from "../ui/blocks.js";
import { h } from "../ui/dom.js";
import { count, NOTHING, number, score, signed } from "../ui/format.js";
import { modelLink } from "../ui/links.js";
import { table } from "../ui/table.js";

/** The names of the metrics that have a value. */
export const measured = (metrics) =>
  Object.keys(metrics ?? {}).filter((name) => metrics[name].value != null);

/** A value above its interval. */
export const estimate = (figure, write = score) =>
  figure?.value == null
    ? NOTHING
    : [
        h("div", write(figure.value)),
        figure.low != null && h("small.muted", interval(figure, write)),
      ];

export function accuracyCard(model, { metrics, outcomes, settings }) {
  if (!metrics) {
    const advice = settings.id_column
      ? "No outcome is known for the predictions of this time. Send some, to see how right they were."
      : "Predictions are not kept. With an id column in the settings, they can be joined to what really happened.";
    return card("Live metrics", null, h("p.muted", advice));
  }
  const side = (title, figures) => ({
    title,
    style: "numeric",
    cell: (name) => estimate(figures?.[name]),
  });
  const columns = [
    { title: "Metric", cell: metricTitle },
    side("Live", metrics),
    side("Reported", model.metrics),
  ];
  return card(
    "Live metrics",
    `From ${count(outcomes, "outcome")}, beside what validation reported. With 95% intervals.`,
    h("div.in-full", table("Live metrics", columns, measured(metrics))),
  );
}

export function othersCard({ name }, { versions }) {
  const metrics = new Set(versions.flatMap((other) => measured(other.metrics)));
  const link = ({ model_id, version }) =>
    h("a.name", { href: modelLink(model_id, "monitoring") }, `${name}@${version}`);
  const metricCell = (metric) => (other) => {
    const difference = other.differences?.[metric];
    return [
      estimate(other.metrics?.[metric]),
      difference?.value != null && h("div.difference", estimate(difference, signed)),
    ];
  };
  const columns = [
    { title: "Version", cell: link },
    { title: "Rows", style: "numeric", cell: ({ rows }) => number(rows) },
    { title: "Outcomes", style: "numeric", cell: ({ outcomes }) => number(outcomes) },
    ...[...metrics].map((metric) => ({
      title: metricTitle(metric),
      style: "numeric",
      cell: metricCell(metric),
    })),
  ];
  const paired = versions.some(({ differences }) => differences);
  return card(
    "Other versions in use",
    paired &&
      "Below a metric is its difference from this version's, on the outcomes that both predicted.",
    table("Other versions in use", columns, versions),
  );
}
