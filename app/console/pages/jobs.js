// The jobs, kept current while any of them is unfinished.

import { newest } from "../api/client.js";
import { pause, unfinished } from "../api/jobs.js";
import { emptyState, heading } from "../ui/blocks.js";
import { fill, h } from "../ui/dom.js";
import { duration, NOTHING, when } from "../ui/format.js";
import { jobLink } from "../ui/links.js";
import { listing } from "../ui/listing.js";
import { table } from "../ui/table.js";
import { jobTitle, secondsRun, statusBadge } from "./job-facts.js";

const REFRESH_MS = 1000;

export async function jobsPage({ signal }) {
  const datasets = await newest("v1/datasets", { signal });
  const names = new Map(datasets.map(({ id, name }) => [id, name]));
  const live = new Map(); // The cells that change, by the id of their job.
  const cellsOf = (job) =>
    live.get(job.id) ?? live.set(job.id, liveCells(job)).get(job.id);
  const columns = [
    {
      title: "Job",
      cell: (job) => h("a.name", { href: jobLink(job.id) }, jobTitle(job)),
    },
    { title: "Status", cell: (job) => cellsOf(job).status },
    {
      title: "Dataset",
      style: "clipped",
      cell: (job) => names.get(job.dataset_id) ?? NOTHING,
    },
    { title: "Run time", style: "numeric", cell: (job) => cellsOf(job).time },
    { title: "Submitted", style: "numeric.muted", cell: (job) => when(job.created_at) },
  ];
  const start = h("a.button", { href: "#/datasets" }, "Choose a dataset");
  const list = await listing("v1/jobs", signal, (jobs) =>
    jobs.length > 0
      ? table("Jobs", columns, jobs)
      : emptyState("clock", "No jobs yet", "Training a model starts one.", start),
  );
  refresh(live, signal);
  return [
    heading({ title: "Jobs", about: "They go on if you close this page." }),
    list,
  ];
}

function liveCells(job) {
  const cells = {
    status: h("div.row.unbroken"),
    time: h("span"),
    draw(job) {
      cells.settled = !unfinished(job);
      const bar = h("progress", { value: job.progress, "aria-label": "Progress" });
      fill(cells.status, statusBadge(job), job.status === "running" && bar);
      fill(cells.time, job.started_at ? duration(secondsRun(job)) : NOTHING);
    },
  };
  cells.draw(job);
  return cells;
}

async function refresh(live, signal) {
  while (!signal.aborted && [...live.values()].some(({ settled }) => !settled)) {
    await pause(REFRESH_MS);
    // After a failure the last known states stay, until the next try.
    const jobs = await newest("v1/jobs", { signal }).catch(() => []);
    for (const job of jobs) live.get(job.id)?.draw(job);
  }
}
