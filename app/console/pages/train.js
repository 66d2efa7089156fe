// The form that starts a training job. With `?job=`, it starts from that job's request.

import { call, get, path } from "../api/client.js";
import { may } from "../api/session.js";
import { showFaults } from "../spec/faults.js";
import { PRESETS } from "../spec/presets.js";
import { loadSchemas } from "../spec/schema.js";
import { Draft } from "../train/draft.js";
import { heading, warnings } from "../ui/blocks.js";
import { form } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { datasetLink, go, jobLink } from "../ui/links.js";

// A form that has not been sent is still there after a look at other pages.
const drafts = new Map();
addEventListener("session", () => drafts.clear());

const FORGOTTEN = {
  message:
    "That job is from a release that did not keep requests, so only its target, task and name are filled in.",
};

export async function trainPage({ id, query, signal }) {
  const [dataset, earlier] = await Promise.all([
    get(path`v1/datasets/${id}`, { signal }),
    query.has("job") && get(path`v1/jobs/${query.get("job")}`, { signal }),
    loadSchemas(signal),
  ]);
  const trail = [
    ["Datasets", "#/datasets"],
    [dataset.name, datasetLink(id)],
  ];
  const title = heading({ trail, title: "Train a model" });
  if (!may("write")) {
    return [title, h("p.card", "This key can only read. Training needs a write key.")];
  }
  // A job's link always gives that job's choices, while Back returns to the edits.
  const key = earlier ? `${id} ${earlier.id}` : id;
  if (!drafts.has(key) || (earlier && history.state !== key)) {
    drafts.set(key, new Draft(dataset, earlier ? requestOf(earlier) : fresh(dataset)));
  }
  history.replaceState(key, "");
  const draft = drafts.get(key);

  async function submit() {
    const body = draft.read();
    if (!body) return;
    showFaults(draft.element, []);
    try {
      const job = await call("POST", "v1/jobs", { body, action: "Started training" });
      drafts.delete(key);
      if (!signal.aborted) go(jobLink(job.id));
    } catch (error) {
      if (signal.aborted || !error.errors?.length) throw error;
      const allShown = showFaults(draft.element, error.errors);
      draft.spec.refuse(error.errors);
      if (!allShown) throw error;
    }
  }

  const element = form(draft.element, "Start training", submit);
  return [title, earlier && !earlier.request && warnings([FORGOTTEN]), element];
}

function fresh({ columns }) {
  const target = columns.find(({ name }) => name === "target") ?? columns.at(-1);
  return { target: target.name, spec: PRESETS[0].spec };
}

/** A request that starts from a model may leave out its target. */
const requestOf = ({ request, target, task, model_name: name }) =>
  request ? { target, ...request } : { target, task, name };
