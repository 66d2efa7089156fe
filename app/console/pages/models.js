// Every model, in one table for each dataset and target, since only those compare.

import { find, path } from "../api/client.js";
import { comparison } from "../model/comparison.js";
import { contest } from "../model/metrics.js";
import { emptyState, heading } from "../ui/blocks.js";
import { h } from "../ui/dom.js";
import { datasetLink } from "../ui/links.js";
import { listing } from "../ui/listing.js";

export async function modelsPage({ signal }) {
  const about =
    "Scored on held-out rows, with 95% intervals. Where intervals overlap much, the order may be chance.";
  const start = h("a.button.primary", { href: "#/datasets" }, "Choose a dataset");
  const draw = (models) => {
    if (models.length === 0) {
      return emptyState("tree", "No models yet", "Train one on any dataset.", start);
    }
    const groups = Map.groupBy(models, contest);
    return Promise.all([...groups.values()].map((rivals) => group(rivals, signal)));
  };
  return [
    heading({ title: "Models", about }),
    await listing("v1/models", signal, draw),
  ];
}

async function group(models, signal) {
  const { dataset_id: id, target } = models[0];
  const dataset = await find(path`v1/datasets/${id}`, { signal });
  const source = dataset
    ? h("a", { href: datasetLink(id) }, dataset.name)
    : "A deleted dataset";
  const another =
    dataset && h("a.button", { href: datasetLink(id, "train") }, "Train another");
  return h(
    "section.stack.group",
    h(
      "div.row.apart",
      h("h2", source, h("span.muted", " predicting "), target),
      another,
    ),
    comparison(`Models of ${target}`, models),
  );
}
