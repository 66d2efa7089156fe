// Each type of event: its title, and the sentence that tells of one.

import { kindTitle } from "../job/facts.js";
import { metricTitle } from "../model/metrics.js";
import { h } from "../ui/dom.js";
import {
  count,
  distinctly,
  listed,
  modelTitle,
  percent,
  score,
  when,
} from "../ui/format.js";
import { datasetLink, jobLink, modelLink } from "../ui/links.js";
import { table } from "../ui/table.js";

const COLUMNS_NAMED = 5;
const TRIAL_ENDS = {
  promoted: "it was promoted",
  replaced: "it was replaced",
  rolled_back: "it was rolled back",
  removed: "it was stopped",
};

function version({ model, version: own }, number = own, view = undefined) {
  const title = modelTitle({ name: model, version: number });
  return h("a", { href: modelLink(title, view) }, title);
}

const alias = (data) => h("strong", data.alias);
const forced = (data) => data.forced && ", by force";
const key = ({ name, role, workspace }) =>
  `The ${role} key “${name}” of the workspace ${workspace}`;

function job(data) {
  return [
    h("a", { href: jobLink(data.job_id) }, kindTitle(data.kind)),
    data.model && [" of ", data.version ? version(data) : data.model],
  ];
}

function moved(data) {
  const [from, to] = [data.from_version, data.to_version].map(
    (number) => number && version(data, number, "versions"),
  );
  if (!from) return [alias(data), " was pointed at ", to];
  if (!to) return [alias(data), " was removed from ", from];
  const verb = data.rollback ? " was rolled back" : " moved";
  return [alias(data), verb, " from ", from, " to ", to, forced(data)];
}

function drifted(data) {
  const named = data.columns.slice(0, COLUMNS_NAMED).map((name) => `“${name}”`);
  const others = data.columns.length - named.length;
  const parts = [
    ...named,
    others > 0 && count(others, "other column"),
    data.prediction && "the prediction",
  ];
  const list = listed(parts.filter(Boolean));
  const where = ` drifted in ${list}, over ${count(data.rows, "row")}`;
  return [version(data, data.version, "monitoring"), where];
}

function degraded(data) {
  const [live, validated] = distinctly([data.live.value, data.validated.value], score);
  return [
    version(data, data.version, "monitoring"),
    ` has degraded. ${metricTitle(data.metric)} is ${live} on `,
    `${count(data.outcomes, "outcome")}, against ${validated} in validation`,
  ];
}

/** What a version on trial does with its alias's requests. */
export const trialTerms = ({ share, shadow }) =>
  shadow ? "as a shadow" : `with ${percent(share)} of the requests`;

const TYPES = {
  "job.succeeded": [
    "Job succeeded",
    (data) => [
      job(data),
      " succeeded",
      data.dataset_id && [
        ", and made ",
        h("a", { href: datasetLink(data.dataset_id) }, "a dataset"),
      ],
    ],
  ],
  "job.failed": [
    "Job failed",
    (data) => [job(data), ` failed: ${data.error.message.replace(/\.$/, "")}`],
  ],
  "job.cancelled": ["Job cancelled", (data) => [job(data), " was cancelled"]],
  "alias.moved": ["Alias moved", moved],
  "trial.started": [
    "Trial started",
    (data) => [
      [version(data, data.version, "versions"), " went on trial under ", alias(data)],
      [`, ${trialTerms(data)}`, forced(data)],
    ],
  ],
  "trial.ended": [
    "Trial ended",
    (data) => [
      ["The trial of ", version(data, data.version, "versions")],
      [" under ", alias(data), ` ended: ${TRIAL_ENDS[data.reason]}`],
    ],
  ],
  "model.drifted": ["Model drifted", drifted],
  "model.degraded": ["Model degraded", degraded],
  "model.deleted": [
    "Model deleted",
    ({ model, version }) => `${modelTitle({ name: model, version })} was deleted`,
  ],
  "dataset.deleted": [
    "Dataset deleted",
    ({ name }) => `The dataset “${name}” was deleted`,
  ],
  "key.created": ["Key made", (data) => `${key(data)} was made`],
  "key.revoked": ["Key revoked", (data) => `${key(data)} was revoked`],
};

export const eventTitle = (type) => TYPES[type][0];

/** As choices for a picker or a select. */
export const EVENT_TYPES = Object.keys(TYPES).map((type) => [type, eventTitle(type)]);

export function eventTable(label, events) {
  const sentence = ({ type, data }) => [TYPES[type][1](data), "."];
  const columns = [
    { title: "What happened", style: "prose", cell: sentence },
    { title: "By", style: "clipped.muted", cell: (event) => event.key_name ?? "Covey" },
    { title: "When", style: "numeric.muted", cell: (event) => when(event.created_at) },
  ];
  return h("div.stacks", table(label, columns, events));
}
