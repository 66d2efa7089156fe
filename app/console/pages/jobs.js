// The jobs, kept current for as long as the page is open.

import { pages } from "../api/client.js";
import { pause, unfinished } from "../api/jobs.js";
import { may } from "../api/session.js";
import {
  datasetName,
  jobTitle,
  kindTitle,
  modelLinks,
  secondsRun,
  statusBadge,
} from "../job/facts.js";
import { namePicker } from "../model/name-picker.js";
import { formsOf, loadSchemas, schemaNamed } from "../spec/schema.js";
import { emptyState, heading } from "../ui/blocks.js";
import { select } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { duration, NOTHING, when, words } from "../ui/format.js";
import { jobLink } from "../ui/links.js";
import { listing } from "../ui/listing.js";
import { table } from "../ui/table.js";

const BUSY_MS = 1000;
const IDLE_MS = 3000;
const NEW_JOBS_AT_ONCE = 10;
const MOST_AT_ONCE = 1000;

export async function jobsPage({ query, signal }) {
  await loadSchemas(signal);
  const filters = filtersFrom(query);
  let shown; // The table, unless the list says instead that nothing matches.
  const draw = (jobs) => {
    shown = liveTable(jobs);
    return shown.element;
  };
  const open = () => listing("v1/jobs", signal, draw, { filters });
  const place = h("div", await open());

  const chosen = () => {
    const pairs = filters.map(([name, , control]) => [name, control.chosen]);
    return String(new URLSearchParams(pairs.filter(([, value]) => value)));
  };
  place.onchange = () => {
    history.replaceState(null, "", chosen() ? `#/jobs?${chosen()}` : "#/jobs");
  };

  async function refresh() {
    const [asked, before] = [chosen(), shown];
    const known = shown?.element.isConnected ? shown.jobs : [];
    const jobs = await current(
      Object.fromEntries(new URLSearchParams(asked)),
      known,
      signal,
    );
    if (asked !== chosen() || before !== shown) return;
    if (jobs.length > 0 && known.length > 0) shown.update(jobs);
    else if (jobs.length > 0 || known.length > 0) fill(place, await open());
  }

  (async () => {
    while (!signal.aborted) {
      await pause(shown?.jobs.some(unfinished) ? BUSY_MS : IDLE_MS);
      // After a failure the last known states stay, until the next try.
      if (!document.hidden) await refresh().catch(() => {});
    }
  })();
  const about = "They go on if you close this page.";
  return [heading({ title: "Jobs", about }), place];
}

function filtersFrom(query) {
  const oneOf = (name, title) => {
    const values = formsOf(schemaNamed("Job").properties[name])[0].enum;
    const choices = values.map((value) => [value, title(value)]);
    return select([[undefined, "Any"], ...choices], query.get(name) ?? undefined);
  };
  return [
    ["status", "Status", oneOf("status", words)],
    ["kind", "Kind", oneOf("kind", kindTitle)],
    ["model", "Model", namePicker(query.get("model"))],
  ];
}

/** The list afresh down to its oldest unfinished job. Below that, nothing changes. */
async function current(filters, known, signal) {
  const depth = Math.max(0, known.findLastIndex(unfinished));
  const limit = Math.min(depth + NEW_JOBS_AT_ONCE, MOST_AT_ONCE);
  const fresh = [];
  for await (const page of pages("v1/jobs", { ...filters, limit }, signal)) {
    fresh.push(...page.items);
    const oldest = fresh.at(-1)?.id; // Ids sort by time.
    if (page.next_cursor && !(oldest > known[depth]?.id)) {
      return [...fresh, ...known.filter(({ id }) => id < oldest)];
    }
  }
  return fresh;
}

const CELLS = [
  ["Job", "", (job) => h("a.name", { href: jobLink(job.id) }, jobTitle(job))],
  ["Status", "", status],
  ["Model", "clipped", (job) => modelLinks(job) ?? NOTHING],
  ["Dataset", "clipped", (job) => datasetName(job) ?? NOTHING],
  [
    "Run time",
    "numeric",
    (job) => (job.started_at ? duration(secondsRun(job)) : NOTHING),
  ],
  ["Submitted", "numeric.muted", (job) => when(job.created_at)],
];

function status(job) {
  const bar = h("progress", { value: job.progress, "aria-label": "Progress" });
  return h("div.row.unbroken", statusBadge(job), job.status === "running" && bar);
}

/** Only cells that change are drawn again, so that the focus and the scrolling stay. */
function liveTable(initial) {
  const live = { element: h("div.jobs"), jobs: [], update };
  let rows;

  function draw(jobs) {
    rows = jobs.map((job) => CELLS.map(([, , cell]) => h("span", cell(job))));
    const columns = CELLS.map(([title, style], i) => ({
      title,
      style,
      cell: (row) => row[i],
    }));
    const start =
      may("write") && h("a.button", { href: "#/datasets" }, "Choose a dataset");
    fill(
      live.element,
      jobs.length > 0
        ? table("Jobs", columns, rows)
        : emptyState("clock", "No jobs yet", "Training a model starts one.", start),
    );
  }

  function update(jobs) {
    const ids = (list) => list.map(({ id }) => id).join();
    if (!rows || ids(jobs) !== ids(live.jobs)) draw(jobs);
    for (const [row, job] of jobs.entries()) {
      if (job === live.jobs[row]) continue;
      for (const [i, [, , cell]] of CELLS.entries()) {
        const next = h("span", cell(job));
        if (!next.isEqualNode(rows[row][i])) fill(rows[row][i], [...next.childNodes]);
      }
    }
    live.jobs = jobs;
  }

  update(initial);
  return live;
}
