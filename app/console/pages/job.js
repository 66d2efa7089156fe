// One job: its live progress, and then how it ended.

import { call, find, get, path } from "../api/client.js";
import { follow, unfinished } from "../api/jobs.js";
import { may } from "../api/session.js";
import {
  datasetName,
  jobTitle,
  modelLinks,
  secondsRun,
  stageTitle,
  statusBadge,
} from "../job/facts.js";
import { scores } from "../model/overview.js";
import { resultView } from "../model/results.js";
import { facts, failure, heading, warnings } from "../ui/blocks.js";
import { button, field } from "../ui/controls.js";
import { confirmed, dialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { count, duration, modelTitle, percent, when } from "../ui/format.js";
import { datasetLink, go, jobLink, modelLink, reload } from "../ui/links.js";

const ROUTES = { batch_prediction: "batch-predictions", traffic: "traffic" };

export async function jobPage({ id, signal }) {
  const job = await get(path`v1/jobs/${id}`, { signal });
  const status = h("span", statusBadge(job));
  const namedByResult = job.result && !["train", "traffic"].includes(job.kind);
  return [
    heading({
      trail: [["Jobs", "#/jobs"]],
      title: jobTitle(job),
      badges: status,
      about: facts(
        ...(namedByResult ? [] : [modelLinks(job), datasetName(job)]),
        job.task,
        `submitted ${when(job.created_at)}`,
        job.started_at && job.finished_at && `ran for ${duration(secondsRun(job))}`,
      ),
      actions: !unfinished(job) && actions(job),
    }),
    warnings(job.warnings),
    unfinished(job) ? progress(job, status, signal) : await ending(job, signal),
    job.request && requestView(job.request),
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
    const doing = stageTitle(job);
    if (stage.textContent !== doing) stage.textContent = doing; // Or it is read out again.
    const time = job.started_at && duration(secondsRun(job));
    fill(amount, facts(percent(Math.floor(job.progress * 100) / 100), time));
    fill(status, statusBadge(job));
    fill(trouble, outage && failure({ message: `${outage.message} Trying again…` }));
    bar.value = job.progress;
  }

  draw(job);
  follow(job, signal, draw).then(reload, (error) => fill(trouble, failure(error)));
  const note = h("small.muted", "The job goes on if you leave this page.");
  return h(
    "div.card",
    h("div.row.apart", h("div.row", stage, amount), may("write") && cancel),
    bar,
    trouble,
    note,
  );
}

function ending(job, signal) {
  if (job.status === "failed") return failure(job.error);
  if (job.status === "cancelled")
    return h("p.card", "The job was cancelled, and left nothing behind.");
  if (job.kind === "train") return trained(job, signal);
  return [resultView(job, signal), job.kind === "traffic" && gathered(job.result)];
}

const gathered = ({ rows, outcomes }) =>
  h("p.card", `It gathered ${count(rows, "row")} and ${count(outcomes, "outcome")}.`);

const requestView = (request) =>
  h(
    "details",
    h("summary", "Request"),
    h("pre", { tabindex: 0 }, JSON.stringify(request, null, 2)),
  );

async function trained({ model_id }, signal) {
  const model = await find(path`v1/models/${model_id}`, { signal });
  if (!model) return h("p.card", "The model has since been deleted.");
  return [h("h2", `${modelTitle(model)} is ready to predict`), scores(model)];
}

function actions(job) {
  const { kind, model_id, model_version, result } = job;
  const link = (text, href, style = "") => h(`a.button.${style}`, { href }, text);
  const made = kind === "traffic" ? "Open the dataset" : "Open the predictions";
  return [
    may("write") && [button("button.danger", "Delete", () => remove(job)), again(job)],
    result?.dataset_id && link(made, datasetLink(result.dataset_id, "rows")),
    model_version && link("Open the model", modelLink(model_id), "primary"),
  ];
}

/** Null if what the job needs has been deleted. */
function again(job) {
  const { id, kind, status, dataset_id } = job;
  if (dataset_id && !job.dataset_name) return null;
  if (kind === "train") {
    const href = datasetLink(dataset_id, "train") + path`?job=${id}`;
    return h(
      "a.button",
      { href },
      status === "succeeded" ? "Train another" : "Try again",
    );
  }
  if (status === "succeeded" || !job.model_version || !job.request) return null;
  return button("button", "Try again", () => repeat(job));
}

async function repeat({ kind, model_id, against_id, request, error }) {
  // An alias in the request may have moved since.
  const body = { ...request, ...(against_id && { against: against_id }) };
  if (error?.code === "time_limit" && request.time_limit_s) {
    const limit = h("input", {
      type: "number",
      step: "any",
      placeholder: "The server's",
    });
    const hint = `It was ${duration(Number(request.time_limit_s))}.`;
    const content = field("Time limit in seconds", limit, hint);
    if (!(await dialog("Give the job more time", content, "Try again"))) return;
    body.time_limit_s = limit.value ? limit.valueAsNumber : undefined;
  }
  const route = path`v1/models/${model_id}/${ROUTES[kind] ?? "analyses"}`;
  go(jobLink((await call("POST", route, { body, action: "Tried a job again" })).id));
}

async function remove(job) {
  const subject = facts(jobTitle(job), job.model_name, when(job.created_at)).join("");
  const title = `Delete the job “${subject}”?`;
  const consequence =
    "Its request and its result are lost. A model or dataset that it made stays.";
  if (!(await confirmed(title, consequence, "Delete"))) return;
  await call("DELETE", path`v1/jobs/${job.id}`, { action: "Deleted a job" });
  go("#/jobs");
}
