// Models side by side, with their metrics' intervals.

import { badge, facts } from "../ui/blocks.js";
import { h } from "../ui/dom.js";
import { bytes, duration, listed, modelTitle } from "../ui/format.js";
import { tagBadges } from "../ui/labels.js";
import { modelLink } from "../ui/links.js";
import { table } from "../ui/table.js";
import { differences, terms } from "./comparability.js";
import { applicable, metricColumn, metricTitle, ranks } from "./metrics.js";
import { specTitle } from "./tree.js";

export const aliasBadges = ({ id, aliases, trials }) => [
  aliases.map((alias) => badge(alias, "good")),
  trials
    .filter(({ model_id }) => model_id === id)
    .map(({ alias }) => badge(`on trial for ${alias}`, "busy")),
];

export function comparison(label, models) {
  const metrics = [
    ...new Set(models.flatMap((m) => applicable(m.metrics).map(([name]) => name))),
  ];
  const unlike = differences(models.filter((model) => model.metrics));
  const identity = (model) => [
    h("a.name", { href: modelLink(model.id) }, modelTitle(model)),
    h(
      "div.row",
      h(
        "small.muted",
        facts(specTitle(model.spec), ...(unlike.length > 0 ? terms(model) : [])),
      ),
      aliasBadges(model),
      tagBadges(model),
    ),
  ];
  const columns = [
    { title: "Model", cell: identity, sortBy: modelTitle },
    ...metrics.map((name) => metricColumn(name, models)),
    {
      title: "Fit time",
      style: "numeric",
      cell: (model) => duration(model.fit_seconds),
      sortBy: (model) => model.fit_seconds,
    },
    {
      title: "Size",
      style: "numeric",
      cell: (model) => bytes(model.size_bytes),
      sortBy: (model) => model.size_bytes,
    },
  ];
  const unranked = metrics.filter((name) => !ranks(name, models)).map(metricTitle);
  const note =
    unlike.length > 0
      ? `These are not ranked, since they differ in ${listed(unlike)}. An evaluation, under Analyses, compares two that have one target and positive class.`
      : unranked.length > 0 &&
        `These are not ranked by ${listed(unranked).toLowerCase()}, since their objectives differ.`;
  return h(
    "div.stack.comparison",
    table(label, columns, models),
    note && h("p.muted", note),
  );
}
