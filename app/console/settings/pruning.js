// Deletes old things that nothing needs, after listing them.

import { call } from "../api/client.js";
import { kindTitle } from "../job/facts.js";
import { card } from "../ui/blocks.js";
import { button, field, form } from "../ui/controls.js";
import { confirmed } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { count, modelTitle, words } from "../ui/format.js";
import { datasetLink, jobLink, modelLink } from "../ui/links.js";
import { table } from "../ui/table.js";

const KINDS = [
  ["models", "version", modelLink, modelTitle],
  ["datasets", "dataset", datasetLink, ({ name }) => name],
  ["jobs", "job", jobLink, ({ kind, status }) => `${kindTitle(kind)}, ${status}`],
];

const kindsIn = (pruned) => KINDS.filter(([kind]) => pruned[kind].length > 0);

function tally(pruned) {
  const [versions, datasets, jobs] = KINDS.map(([kind, noun]) =>
    count(pruned[kind].length, noun),
  );
  return `${versions}, ${datasets} and ${jobs}`;
}

export function pruningView() {
  const days = h("input", {
    type: "number",
    value: 90,
    min: 0,
    max: 36500,
    step: "any",
    required: true,
  });
  const latest = h("input", { type: "checkbox", checked: true });
  const result = h("div.stack.slot");
  const read = () => ({
    older_than_days: days.valueAsNumber,
    keep_latest: latest.checked,
  });

  async function list() {
    const body = read();
    const action = "Listed what pruning would delete";
    const found = await call("POST", "v1/prune", { body, action });
    if (JSON.stringify(body) !== JSON.stringify(read())) return null;
    fill(result, preview(found, prune)).scrollIntoView({ block: "nearest" });
    return found;
  }
  async function prune() {
    // More may have become old or unneeded while the list was open.
    const found = await list();
    if (!found || kindsIn(found).length === 0) return;
    const consequence = "They are gone for good.";
    if (!(await confirmed(`Delete ${tally(found)}?`, consequence, "Delete"))) return;
    const body = { ...read(), dry_run: false };
    const gone = await call("POST", "v1/prune", { body, action: "Pruned" });
    const more = gone.more && " Others remain, so list them again.";
    fill(result, h("p.card", { role: "status" }, `Deleted ${tally(gone)}.`, more));
  }

  const fields = [
    h("div.fields", field("Older than, in days", days)),
    h("label.row.unbroken", latest, "Keep the newest version of each name"),
  ];
  const element = form(fields, "List what would go", list);
  element.oninput = () => fill(result); // The list is of other choices.
  const about =
    "Deletes old versions, datasets and jobs. It keeps versions that have an alias, are on trial, are next in a rollback or have predicted in those days, with their datasets and training jobs.";
  return [card("Pruning", about, element), result];
}

function preview(found, prune) {
  const kinds = kindsIn(found);
  if (kinds.length === 0) {
    return h("p.card", { role: "status" }, "Nothing is that old and unneeded.");
  }
  const part = ([kind, noun, link, title]) => {
    const cell = (item) => h("a", { href: link(item.id) }, title(item));
    const column = { title: count(found[kind].length, noun), style: "prose", cell };
    return table(words(kind), [column], found[kind]);
  };
  return card(
    "What would go",
    found.more && "These are the oldest. Prune again for the rest.",
    h("div.charts", kinds.map(part)),
    h("div.row", button("button.danger", "Delete these", prune)),
  );
}
