// The two sides of a trial, by their traffic and outcomes since it started.

import { get, path } from "../api/client.js";
import { metricTitle } from "../model/metrics.js";
import { estimate, measured } from "../monitor/accuracy.js";
import { h } from "../ui/dom.js";
import { NOTHING, number, signed, when } from "../ui/format.js";
import { modelLink } from "../ui/links.js";
import { table } from "../ui/table.js";

const COUNTS = [
  ["Rows scored", (side) => side.rows],
  ["Mean prediction", (side) => side.prediction.mean],
  ["Drifted columns", (side) => side.columns.filter(({ drifted }) => drifted).length],
  ["Outcomes", (side) => side.outcomes],
];

export async function trialSides({ alias, holder, trial, trialStart: since }, signal) {
  const monitor = (id) =>
    get(path`v1/models/${id}/monitor?step=month&since=${since}`, { signal });
  const sides = await Promise.all([holder.id, trial.model_id].map(monitor));
  const { paired, differences } =
    sides[0].versions.find(({ model_id }) => model_id === trial.model_id) ?? {};
  const metrics = new Set(sides.flatMap((side) => measured(side.metrics)));
  const rows = [
    ...COUNTS.filter(([, of]) => sides.some((side) => of(side) != null)).map(
      ([title, of]) => [title, ...sides.map((side) => number(of(side))), NOTHING],
    ),
    ...[...metrics].map((name) => [
      metricTitle(name),
      ...sides.map((side) => estimate(side.metrics?.[name])),
      estimate(differences?.[name], signed),
    ]),
  ];
  const link = (side) =>
    h("a", { href: modelLink(side.model_id, "monitoring") }, `Version ${side.version}`);
  const titles = ["Figure", ...sides.map(link), ...(differences ? ["Difference"] : [])];
  const columns = titles.map((title, i) => ({
    title,
    style: i > 0 ? "numeric" : "",
    cell: (row) => row[i],
  }));
  const notes = [
    `All that each version has scored since ${when(since)}, under any alias.`,
    metrics.size === 0 && "Metrics appear once outcomes are sent, under Monitoring.",
    differences &&
      `The difference is version ${trial.version} less version ${holder.version}, on the outcomes that both predicted (${number(paired)}).`,
  ];
  return [
    h("div.in-full", table(`The trial under ${alias}`, columns, rows)),
    h("small.muted", notes.filter(Boolean).join(" ")),
  ];
}
