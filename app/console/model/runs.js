// The jobs that were run on a model, newest first, each with its progress or its result.

import { get } from "../api/client.js";
import { follow, unfinished } from "../api/jobs.js";
import { stageTitle } from "../job/facts.js";
import { facts, failure, warnings } from "../ui/blocks.js";
import { fill, h } from "../ui/dom.js";
import { when } from "../ui/format.js";
import { jobLink } from "../ui/links.js";
import { resultView } from "./results.js";

const NEWEST_OF_A_KIND = 20;

/** `titles` names each kind of job to list. `add` takes a job that has just begun. */
export async function runs(model, titles, signal) {
  const list = (kind) => {
    const query = new URLSearchParams({
      model: model.id,
      kind,
      limit: NEWEST_OF_A_KIND,
    });
    return get(`v1/jobs?${query}`, { signal });
  };
  const pages = await Promise.all(Object.keys(titles).map(list));
  const newest = new Set(pages.map(({ items }) => items[0]));
  const jobs = pages
    .flatMap(({ items }) => items)
    .sort((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at));
  const entry = (job, open) => run(job, titles[job.kind], open, signal);
  const element = h(
    "div.stack.slot",
    jobs.map((job) => entry(job, newest.has(job) || unfinished(job))),
    pages.some((page) => page.next_cursor) &&
      h("p.muted", "Older ones are under ", h("a", { href: "#/jobs" }, "Jobs"), "."),
  );
  function add(job) {
    element.prepend(entry(job, true));
    element.firstChild.scrollIntoView({ block: "center" });
  }
  return { element, add };
}

function run(job, title, open, signal) {
  const body = h("div.stack");
  const link = h("a", { href: jobLink(job.id) }, "Open the job");
  const summary = h(
    "summary",
    h("strong", title),
    " · ",
    facts(job.dataset_name, when(job.created_at), link),
  );
  const element = h("details.run", { open, "aria-label": title }, summary, body);

  function progress(now) {
    const bar = h("progress", { value: now.progress, "aria-label": "Progress" });
    fill(body, h("p.muted", stageTitle(now)), bar);
  }
  function draw() {
    if (unfinished(job)) progress(job);
    follow(job, signal, progress).then(
      (ended) => fill(body, warnings(ended.warnings), outcome(ended, signal)),
      (error) => fill(body, failure(error)),
    );
  }
  if (open) draw();
  else element.addEventListener("toggle", draw, { once: true });
  return element;
}

function outcome(job, signal) {
  if (job.status === "cancelled") return h("p.muted", "It was cancelled.");
  return job.error ? failure(job.error) : resultView(job, signal);
}
