// One dataset: its heading, and the view that the address names.

import { call, get, path } from "../api/client.js";
import { may } from "../api/session.js";
import { downloadButtons } from "../dataset/downloads.js";
import { estimateView } from "../dataset/estimate.js";
import { profileView } from "../dataset/profile.js";
import { readingOptions } from "../dataset/reading-options.js";
import { rowsView } from "../dataset/rows.js";
import { comparison } from "../model/comparison.js";
import { card, facts, heading, tabs, warnings } from "../ui/blocks.js";
import { button, form } from "../ui/controls.js";
import { confirmed } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { count, when } from "../ui/format.js";
import { labels } from "../ui/labels.js";
import { datasetLink, go } from "../ui/links.js";
import { listing } from "../ui/listing.js";

const VIEWS = [
  [undefined, "Columns", profileView, "read"],
  ["rows", "Rows", rowsView, "read"],
  ["models", "Its models", modelsView, "read"],
  ["estimate", "Estimate", estimateView, "write"],
  ["reread", "Read again", rereadView, "write"],
];

export async function datasetPage({ id, view, signal }) {
  const route = path`v1/datasets/${id}`;
  const dataset = await get(route, { signal });
  const views = VIEWS.filter(([, , , role]) => may(role));
  const [, , draw] = views.find(([name]) => name === view) ?? views[0];
  return [
    heading({
      trail: [["Datasets", "#/datasets"]],
      title: dataset.name,
      about: facts(
        count(dataset.rows, "row"),
        count(dataset.columns.length, "column"),
        `added ${when(dataset.created_at)}`,
      ),
      actions: actions(route, dataset),
    }),
    labels(route, dataset.name, dataset),
    warnings(dataset.warnings),
    tabs(...views.map(([name, title]) => [title, datasetLink(id, name)])),
    await draw(dataset, signal),
  ];
}

function actions(route, { id, name, rows }) {
  async function remove() {
    const consequence = `Its ${count(rows, "row")} will be gone for good. Its models go on serving.`;
    if (!(await confirmed(`Delete ${name}?`, consequence, "Delete"))) return;
    await call("DELETE", route, { action: "Deleted a dataset" });
    go("#/datasets");
  }
  return [
    may("write") && button("button.danger", "Delete", remove),
    downloadButtons({ id, name }, "Downloaded a dataset"),
    may("write") &&
      h("a.button.primary", { href: datasetLink(id, "train") }, "Train a model"),
  ];
}

function modelsView({ id }, signal) {
  const draw = (models) =>
    models.length > 0
      ? comparison("Models", models)
      : h("p.card.muted", "No model has been trained on this dataset.");
  return listing("v1/models", signal, draw, { fixed: { dataset_id: id } });
}

function rereadView(dataset, signal) {
  const options = readingOptions(dataset);
  options.element.open = true;
  async function submit() {
    const { id } = await call("POST", path`v1/datasets/${dataset.id}/reread`, {
      body: { options: options.read() },
      action: "Read a file again",
    });
    if (!signal.aborted) go(datasetLink(id));
  }
  const about =
    "This is how the file was read. Change what you like, to make a new dataset from it.";
  return card(
    "Read the file again",
    about,
    form(options.element, "Read again", submit),
  );
}
