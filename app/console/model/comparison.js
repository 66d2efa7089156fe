// Models side by side, with their metrics' intervals.

import { badge } from "../ui/blocks.js";
import { h } from "../ui/dom.js";
import { bytes, duration } from "../ui/format.js";
import { modelLink } from "../ui/links.js";
import { table } from "../ui/table.js";
import { applicable, metricColumn } from "./metrics.js";
import { specTitle } from "./tree.js";

export const modelTitle = ({ name, version }) => `${name}@${version}`;

export const aliasBadges = ({ aliases }) =>
  aliases.map((alias) => badge(alias, "good"));

export function comparison(label, models) {
  const metrics = new Set(
    models.flatMap((model) => applicable(model.metrics).map(([name]) => name)),
  );
  const identity = (model) => [
    h("a.name", { href: modelLink(model.id) }, modelTitle(model)),
    h("div.row", h("small.muted", specTitle(model.spec)), aliasBadges(model)),
  ];
  const columns = [
    { title: "Model", cell: identity, sortBy: modelTitle },
    ...[...metrics].map((name) => metricColumn(name, models)),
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
  return table(label, columns, models);
}
