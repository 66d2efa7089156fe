// The datasets, and the two ways to add one.

import { call, path } from "../api/client.js";
import { may } from "../api/session.js";
import { uploader } from "../dataset/upload.js";
import { card, emptyState, heading } from "../ui/blocks.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { number, when } from "../ui/format.js";
import { tagBadges } from "../ui/labels.js";
import { datasetLink, go } from "../ui/links.js";
import { listing, searchBox } from "../ui/listing.js";
import { table } from "../ui/table.js";

const SAMPLES = [
  ["breast_cancer", "Breast cancer", "Two classes: is a tumour malignant?"],
  ["wine", "Wine", "Three classes: which cultivar is it?"],
  ["diabetes", "Diabetes", "A number: progression after a year"],
];

const COLUMNS = [
  {
    title: "Name",
    cell: (d) =>
      h("div.row", h("a.name", { href: datasetLink(d.id) }, d.name), tagBadges(d)),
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
  const advice = may("write") && "A sample is the quickest way to start.";
  const draw = (datasets) =>
    datasets.length > 0
      ? table("Datasets", COLUMNS, datasets)
      : emptyState("table", "No datasets yet", advice);
  const filters = [
    ["q", "Search", searchBox("Part of a name")],
    ["tag", "Tag", searchBox("A whole tag")],
  ];
  const about = may("write") && "Add a table, then train a model on it.";
  return [
    heading({ title: "Datasets", about }),
    may("write") && additions(signal),
    await listing("v1/datasets", signal, draw, { filters }),
  ];
}

function additions(signal) {
  const samples = h("div.samples", SAMPLES.map(sample));
  return h(
    "div.split",
    card("Upload a file", null, uploader(signal)),
    card("Or take a sample", "These come with scikit-learn.", samples),
  );
}

function sample([name, title, about]) {
  return button("button.choice", [h("strong", title), h("small", about)], async () => {
    const route = path`v1/datasets/samples/${name}`;
    go(datasetLink((await call("POST", route, { action: "Added a sample" })).id));
  });
}
