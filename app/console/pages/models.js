// Every model, in one table for each set whose scores compare.

import { may } from "../api/session.js";
import { comparabilityKey, terms } from "../model/comparability.js";
import { comparison } from "../model/comparison.js";
import { datasetOf } from "../model/sources.js";
import { emptyState, facts, heading } from "../ui/blocks.js";
import { h } from "../ui/dom.js";
import { datasetLink } from "../ui/links.js";
import { listing, searchBox } from "../ui/listing.js";

export async function modelsPage({ query, signal }) {
  const about =
    "Scored on held-out rows, with 95% intervals. Where intervals overlap much, the order may be chance.";
  const start =
    may("write") && h("a.button.primary", { href: "#/datasets" }, "Choose a dataset");
  const datasets = new Map(); // Each is asked for once, however often the list is drawn.
  async function group(models) {
    const [{ dataset_id: id }] = models;
    if (!datasets.has(id)) datasets.set(id, datasetOf(models[0], signal));
    return section(models, await datasets.get(id));
  }
  const draw = (models) => {
    if (models.length === 0) {
      return emptyState("tree", "No models yet", "Train one on any dataset.", start);
    }
    return Promise.all(Map.groupBy(models, comparabilityKey).values().map(group));
  };
  const filters = [
    ["q", "Name", "Any part of it"],
    ["tag", "Tag", "A whole tag"],
    ["alias", "Alias", "Such as production, or latest"],
  ].map(([name, label, hint]) => [name, label, searchBox(hint, query.get(name))]);
  return [
    heading({ title: "Models", about }),
    await listing("v1/models", signal, draw, { filters }),
  ];
}

function section(models, dataset) {
  const [{ target }] = models;
  const source = dataset
    ? h("a", { href: datasetLink(dataset.id) }, dataset.name)
    : "A deleted dataset";
  const another =
    dataset &&
    may("write") &&
    h("a.button", { href: datasetLink(dataset.id, "train") }, "Train another");
  const title = h(
    "div",
    h("h2", source, h("span.muted", " predicting "), target),
    h("p.muted.slot", facts(...terms(models[0]))),
  );
  return h(
    "section.stack.group",
    h("div.row.apart", title, another),
    comparison(`Models of ${target}`, models),
  );
}
