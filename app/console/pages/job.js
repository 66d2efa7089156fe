// One job: its live progress, and then how it ended.

import { call, find, get, path } from "../api/client.js";
import { follow, unfinished } from "../api/jobs.js";
import { modelTitle } from "../model/comparison.js";
import { scores } from "../model/overview.js";
import { resultView } from "../model/results.js";
import { facts, failure, heading, warnings } from "../ui/blocks.js";
import { button } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { duration, when, words } from "../ui/format.js";
import { datasetLink, modelLink, reload } from "../ui/links.js";
import { jobTitle, secondsRun, statusBadge } from "./job-facts.js";

export async function jobPage({ id, signal }) {
  const job = await get(path`v1/jobs/${id}`, { signal });
  const dataset = await find(path`v1/datasets/${job.dataset_id}`, { signal });
  const status = h("span", statusBadge(job));
  return [
    heading({
      trail: [["Jobs", "#/jobs"]],
      title: jobTitle(job),
      badges: status,
      about: facts(
        dataset && h("a", { href: datasetLink(dataset.id) }, dataset.name),
        job.task,
        `submitted ${when(job.created_at)}`,
        job.started_at && job.finished_at && `ran for ${duration(secondsRun(job))}`,
      ),
      actions: !unfinished(job) && waysOn(job, dataset),
    }),
    warnings(job.warnings),
    unfinished(job) ? progress(job, status, signal) : await ending(job, signal),
  ];
}

function progress(job, status, signal) {
  const stage = h("strong", { role: "status" });
  const amount = h("span.muted");
  const bar = h("progress", { "aria-label": "Progress" });
  const trouble = h("div.slot");
  const cancel = button("button", "Cancel job", () =>
    call("POST", path`v1/jobs/${job.id}/cancel`, { action: "Cancelled a job" }),
  );

  function draw(job, outage) {
    const doing = job.stage === "queued" ? "Waiting for a worker" : words(job.stage);
    if (stage.textContent !== doing) stage.textContent = doing; // Or it is read out again.
    const time = job.started_at && duration(secondsRun(job));
    fill(amount, facts(`${Math.floor(job.progress * 100)}%`, time));
    fill(status, statusBadge(job));
    fill(trouble, outage && failure({ message: `${outage.message} Trying again…` }));
    bar.value = job.progress;
  }

  draw(job);
  follow(job, signal, draw).then(reload, (error) => fill(trouble, failure(error)));
  const note = h("small.muted", "The job goes on if you leave this page.");
  return h(
    "div.card",
    h("div.row.apart", h("div.row", stage, amount), cancel),
    bar,
    trouble,
    note,
  );
}

function ending(job, signal) {
  if (job.status === "failed") return failure(job.error);
  if (job.status === "cancelled")
    return h("p.card", "The job was cancelled, and left nothing behind.");
  return job.kind === "train" ? trained(job, signal) : resultView(job, signal);
}

async function trained({ model_id }, signal) {
  const model = await find(path`v1/models/${model_id}`, { signal });
  if (!model) return h("p.card", "The model has since been deleted.");
  return [h("h2", `${modelTitle(model)} is ready to predict`), scores(model)];
}

function waysOn({ kind, status, model_id, result }, dataset) {
  const link = (text, href, style = "") => h(`a.button.${style}`, { href }, text);
  return [
    kind === "train" &&
      dataset &&
      link(
        status === "succeeded" ? "Train another" : "Try again",
        datasetLink(dataset.id, "train"),
      ),
    result?.dataset_id &&
      link("Open the predictions", datasetLink(result.dataset_id, "rows")),
    model_id && link("Open the model", modelLink(model_id), "primary"),
  ];
}
