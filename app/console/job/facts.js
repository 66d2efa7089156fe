// How a job is named and summed up, wherever it is shown.

import { badge } from "../ui/blocks.js";
import { h } from "../ui/dom.js";
import { modelTitle, words } from "../ui/format.js";
import { datasetLink, modelLink } from "../ui/links.js";

const TONES = { running: "busy", succeeded: "good", failed: "bad" };
const TITLES = {
  train: "Training",
  traffic: "Dataset from traffic",
  bias_variance: "Bias and variance",
};

export const kindTitle = (kind) => TITLES[kind] ?? words(kind);

export const jobTitle = ({ kind, target }) =>
  kind === "train" ? `Training to predict ${target}` : kindTitle(kind);

const deleted = (text) => h("span.muted", text);

const versionLink = (id, name, version) =>
  h("a", { href: modelLink(id) }, modelTitle({ name, version }));

/** The model that it makes or uses, and any that it is compared with. */
export function modelLinks(job) {
  const { model_id: id, model_name: name, model_version: version } = job;
  const gone = () => deleted(name ? `${name} (deleted)` : "A deleted model");
  const own = version ? versionLink(id, name, version) : id ? gone() : name;
  if (!job.against_id && !job.request?.against) return own;
  const other = job.against_id
    ? versionLink(job.against_id, job.against_name, job.against_version)
    : deleted("a deleted model");
  return h("span", own, " against ", other);
}

/** The dataset that it reads, if any. */
export function datasetName({ dataset_id: id, dataset_name: name }) {
  if (name) return h("a", { href: datasetLink(id) }, name);
  return id && deleted("A deleted dataset");
}

export const stageTitle = ({ stage }) =>
  stage === "queued" ? "Waiting for a worker" : words(stage);

export const statusBadge = ({ status }) => badge(words(status), TONES[status]);

export function secondsRun({ started_at, finished_at }) {
  const end = finished_at ? Date.parse(finished_at) : Date.now();
  return Math.max(0, end - Date.parse(started_at)) / 1000;
}
