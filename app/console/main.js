// The frame around every page, and the choice of page by the address after "#".

import { currentKey, may, session, signOut } from "./api/session.js";
import { datasetPage } from "./pages/dataset.js";
import { datasetsPage } from "./pages/datasets.js";
import { eventsPage } from "./pages/events.js";
import { jobPage } from "./pages/job.js";
import { jobsPage } from "./pages/jobs.js";
import { modelPage } from "./pages/model.js";
import { modelsPage } from "./pages/models.js";
import { settingsPage } from "./pages/settings.js";
import { signInPage } from "./pages/sign-in.js";
import { trainPage } from "./pages/train.js";
import { failure, heading, loading } from "./ui/blocks.js";
import { dock } from "./ui/dock.js";
import { fill, h } from "./ui/dom.js";
import { words } from "./ui/format.js";
import { reload } from "./ui/links.js";

// A page takes {id, view, query, signal} and gives its elements. `signal` tells it to stop.
const ROUTES = [
  [/^(datasets)?$/, datasetsPage],
  [/^datasets\/(?<id>\w+)\/train$/, trainPage],
  [/^datasets\/(?<id>\w+)(\/(?<view>\w+))?$/, datasetPage],
  [/^jobs$/, jobsPage],
  [/^jobs\/(?<id>\w+)$/, jobPage],
  [/^models$/, modelsPage],
  [/^models\/(?<id>[^/]+)(\/(?<view>\w+))?$/, modelPage],
  [/^events$/, eventsPage],
  [/^settings(\/(?<view>keys|webhooks|pruning)(\/(?<id>\w+))?)?$/, settingsPage],
];
const SECTIONS = ["datasets", "jobs", "models", "events", "settings"];
const PATIENCE_MS = 200;
const NO_PAGE = { status: 404, message: "The console has no such page." };

const links = SECTIONS.map((name) => h("a", { href: `#/${name}` }, words(name)));
const caller = h("small.caller.muted");
const bar = h(
  "header.bar",
  h(
    "div.page",
    h(
      "a.brand",
      { href: "#/" },
      h("img", { src: "console/icon.svg", alt: "" }),
      h("span", "Covey"),
    ),
    h("nav", { "aria-label": "Sections" }, links),
    h("a.aside", { href: "docs" }, "API docs"),
    caller,
    h("button.quiet", { onclick: () => signOut() }, "Sign out"),
  ),
);
const main = h("main.page.stack");
let visit = new AbortController();

async function show({ detail: refusal } = {}) {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const [address, query] = location.hash.replace(/^#\/?/, "").split("?");
  bar.hidden = !currentKey();
  const { name, role, workspace } = session() ?? {};
  caller.textContent = caller.title = role ? `${name} · ${role} in ${workspace}` : "";
  const section = address.split("/")[0] || SECTIONS[0];
  for (const [i, link] of links.entries()) {
    link.ariaCurrent = SECTIONS[i] === section ? "true" : null;
    link.hidden = SECTIONS[i] === "settings" && !may("write");
  }

  // The old page stays for a moment, so that a quick change does not flicker.
  const slow = setTimeout(() => signal.aborted || fill(main, loading()), PATIENCE_MS);
  main.inert = true;
  const content = currentKey()
    ? await open(address, new URLSearchParams(query), signal)
    : signInPage(refusal);
  clearTimeout(slow);
  if (signal.aborted) return;
  fill(main, content).inert = false;
  const title = main.querySelector("h1");
  document.title = `${title.textContent} · Covey`;
  scrollTo(0, 0);
  (main.querySelector(".sign-in input") ?? title).focus({ preventScroll: true });
}

async function open(address, query, signal) {
  const [pattern, page] = ROUTES.find(([pattern]) => pattern.test(address)) ?? [];
  try {
    if (!page) return errorPage(NO_PAGE);
    // A model's id may be any ref, such as churn@3.
    const { id, view } = pattern.exec(address).groups ?? {};
    return await page({ id: id && decodeURIComponent(id), view, query, signal });
  } catch (error) {
    return errorPage(error instanceof URIError ? NO_PAGE : error);
  }
}

function errorPage(error) {
  const missing = error.status === 404;
  const way = missing
    ? h("a.button", { href: "#/" }, "Go to datasets")
    : h("button", { onclick: reload }, "Try again");
  const title = missing ? "Not found" : "This page did not load";
  return [heading({ title }), failure(error), h("div.row", way)];
}

document.body.append(bar, main, dock());
addEventListener("hashchange", show);
addEventListener("session", show);
// A file dropped beside its mark would replace the console.
for (const kind of ["dragover", "drop"]) {
  addEventListener(kind, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}
show();
