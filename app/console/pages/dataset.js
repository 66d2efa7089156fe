// One dataset: its columns, its first rows, and reading its file again.

import { call, download, get, path } from "../api/client.js";
import { badge, card, facts, heading, tabs, warnings } from "../ui/blocks.js";
import { button, form } from "../ui/controls.js";
import { confirmed } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { count, isNumeric, NOTHING, number, percent, when } from "../ui/format.js";
import { datasetLink, go } from "../ui/links.js";
import { table } from "../ui/table.js";
import { readingOptions } from "./reading-options.js";

const ROWS_SHOWN = 50;
const COLUMNS_SHOWN = 200;
const VALUES_SHOWN = 3;

export async function datasetPage({ id, view, signal }) {
  const dataset = await get(path`v1/datasets/${id}`, { signal });
  return [
    heading({
      trail: [["Datasets", "#/datasets"]],
      title: dataset.name,
      about: facts(
        count(dataset.rows, "row"),
        count(dataset.columns.length, "column"),
        `added ${when(dataset.created_at)}`,
      ),
      actions: actions(dataset),
    }),
    warnings(dataset.warnings),
    tabs(
      ["Columns", datasetLink(id)],
      ["Rows", datasetLink(id, "rows")],
      ["Read again", datasetLink(id, "reread")],
    ),
    await ({ rows: firstRows, reread }[view] ?? profile)(dataset, signal),
  ];
}

function actions({ id }) {
  const route = path`v1/datasets/${id}`;
  const save = () => download(`${route}/download`, `${id}.csv`, "Downloaded a dataset");
  async function remove() {
    const consequence = "Its rows are gone for good. Its models go on serving.";
    if (!(await confirmed("Delete this dataset?", consequence, "Delete"))) return;
    await call("DELETE", route, { action: "Deleted a dataset" });
    go("#/datasets");
  }
  return [
    button("button.danger", "Delete", remove),
    button("button", "Download", save),
    h("a.button.primary", { href: datasetLink(id, "train") }, "Train a model"),
  ];
}

function reread({ id }, signal) {
  const options = readingOptions();
  options.element.open = true;
  async function submit() {
    const dataset = await call("POST", path`v1/datasets/${id}/reread`, {
      body: { options: options.read() },
      action: "Read a file again",
    });
    if (!signal.aborted) go(datasetLink(dataset.id));
  }
  const about =
    "This makes a new dataset, as if the file were uploaded with these options.";
  return card(
    "Read the file again",
    about,
    form(options.element, "Read again", submit),
  );
}

function profile({ columns, rows }) {
  const missing = (n) =>
    n ? `${number(n)} (${percent(n / rows)})` : h("span.muted", NOTHING);
  const shown = [
    { title: "Column", cell: (c) => h("span.name", c.name), sortBy: (c) => c.name },
    { title: "Type", cell: (c) => badge(c.type, c.type), sortBy: (c) => c.type },
    {
      title: "Missing",
      style: "numeric",
      cell: (c) => missing(c.missing),
      sortBy: (c) => c.missing,
      descending: true,
    },
    {
      title: "Distinct",
      style: "numeric",
      cell: (c) => number(c.distinct),
      sortBy: (c) => c.distinct,
    },
    { title: "Values", style: "roomy", cell: (c) => values(c, rows) },
  ];
  return table("Columns", shown, columns);
}

const bound = (value) => number(value).replace("T00:00:00Z", "");

function values({ top, min, max, mean }, rows) {
  if (top.length > 0) {
    const common = ({ value, count }) =>
      h("span", String(value), " ", h("span.muted", percent(count / rows)));
    return facts(...top.slice(0, VALUES_SHOWN).map(common));
  }
  if (min == null) return h("span.muted", NOTHING);
  if (min === max) return `always ${bound(min)}`;
  const average = mean != null && h("span.muted", `mean ${number(mean)}`);
  return facts(`${bound(min)} to ${bound(max)}`, average);
}

async function firstRows(dataset, signal) {
  const route = path`v1/datasets/${dataset.id}/rows?limit=${ROWS_SHOWN}`;
  const { rows } = await get(route, { signal });
  const columns = dataset.columns.slice(0, COLUMNS_SHOWN).map((column) => ({
    title: column.name,
    style: isNumeric(column) ? "numeric" : "clipped",
    cell: ({ [column.name]: value }) =>
      value == null ? h("span.muted", NOTHING) : String(value),
  }));
  const part = `${count(rows.length, "row")} and ${count(columns.length, "column")}`;
  return [table("Rows", columns, rows), h("p.muted", `The first ${part}.`)];
}
