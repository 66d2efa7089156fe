// The datasets, and the two ways to add one.

import { call, path } from "../api/client.js";
import { card, emptyState, heading } from "../ui/blocks.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { number, when } from "../ui/format.js";
import { datasetLink, go } from "../ui/links.js";
import { listing } from "../ui/listing.js";
import { table } from "../ui/table.js";
import { uploader } from "./upload.js";

const SAMPLES = [
  ["breast_cancer", "Breast cancer", "Two classes: is a tumour malignant?"],
  ["wine", "Wine", "Three classes: which cultivar is it?"],
  ["diabetes", "Diabetes", "A number: progression after a year"],
];

const COLUMNS = [
  {
    title: "Name",
    cell: ({ id, name }) => h("a.name", { href: datasetLink(id) }, name),
    sortBy: ({ name }) => name,
  },
  {
    title: "Rows",
    style: "numeric",
    cell: (d) => number(d.rows),
    sortBy: (d) => d.rows,
  },
  {
    title: "Columns",
    style: "numeric",
    cell: (d) => number(d.columns.length),
    sortBy: (d) => d.columns.length,
  },
  {
    title: "Added",
    style: "numeric.muted",
    cell: (d) => when(d.created_at),
    sortBy: (d) => Date.parse(d.created_at),
  },
];

export async function datasetsPage({ signal }) {
  const samples = h("div.samples", SAMPLES.map(sample));
  return [
    heading({ title: "Datasets", about: "Add a table, then train a model on it." }),
    h(
      "div.split",
      card("Upload a file", null, uploader(signal)),
      card("Or take a sample", "These come with scikit-learn.", samples),
    ),
    await listing("v1/datasets", signal, (datasets) =>
      datasets.length > 0
        ? table("Datasets", COLUMNS, datasets)
        : emptyState(
            "table",
            "No datasets yet",
            "A sample is the quickest way to start.",
          ),
    ),
  ];
}

function sample([name, title, about]) {
  return button("button.choice", [h("strong", title), h("small", about)], async () => {
    const route = path`v1/datasets/samples/${name}`;
    go(datasetLink((await call("POST", route, { action: "Added a sample" })).id));
  });
}
