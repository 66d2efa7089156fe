// Makes a dataset of the kept rows, and trains the next version on it.

import { call, get, path } from "../api/client.js";
import { follow } from "../api/jobs.js";
import { card, warnings } from "../ui/blocks.js";
import { button, field, form, instantOf } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { count, modelTitle } from "../ui/format.js";
import { datasetLink, go, jobLink } from "../ui/links.js";

const NOTHING_KEPT =
  "No rows are kept yet. Set the share of rows to keep, and try again once the model has made predictions.";

export function retrainingCard(model, signal) {
  const name = h("input", { placeholder: "After the model", maxlength: 200 });
  const since = h("input", { type: "datetime-local" });
  const known = h("input", { type: "checkbox", checked: true });
  const result = h("div.stack.slot");

  async function submit() {
    fill(result);
    const body = {
      name: name.value.trim() || undefined,
      since: instantOf(since),
      with_outcomes_only: known.checked,
    };
    const route = path`v1/models/${model.id}/traffic`;
    const action = "Made a dataset of kept rows";
    const started = await call("POST", route, { body, action }).catch((error) => {
      throw error.code === "no_kept_rows" ? new Error(NOTHING_KEPT) : error;
    });
    const link = h("a", { href: jobLink(started.id) }, "The job");
    fill(result, h("p.muted", link, " goes on if you leave this page."));
    const job = await follow(started, signal, () => {});
    fill(result);
    if (!job.result) throw new Error(job.error?.message ?? "The job was cancelled.");
    const dataset = await get(path`v1/datasets/${job.result.dataset_id}`, { signal });
    fill(result, warnings(job.result.warnings), onward(model, dataset));
  }
  const fields = [
    h(
      "div.fields.roomy",
      field("Dataset name", name),
      field("Scored since", since, "Optional."),
    ),
    h("label.row.unbroken", known, "Only rows whose outcome is known"),
  ];
  return card(
    "Retrain on kept rows",
    "Makes a dataset of the kept rows of every version, with their outcomes.",
    form(fields, "Make a dataset", submit),
    result,
  );
}

function onward(model, dataset) {
  async function retrain() {
    const body = { dataset_id: dataset.id, from_model: model.id };
    const job = await call("POST", "v1/jobs", { body, action: "Started training" });
    go(jobLink(job.id));
  }
  const link = h("a", { href: datasetLink(dataset.id) }, dataset.name);
  return [
    h("p", { role: "status" }, link, ` has ${count(dataset.rows, "row")}.`),
    h(
      "div.row",
      button("button.primary", "Retrain on it", retrain),
      h("small.muted", `With the choices of ${modelTitle(model)}.`),
    ),
  ];
}
