// Makes, lists and deletes webhooks, and shows how their deliveries fared.

import { call, get, path } from "../api/client.js";
import { EVENT_TYPES, eventTitle } from "../events/sentences.js";
import { badge, card, emptyState } from "../ui/blocks.js";
import { button, field, form, select } from "../ui/controls.js";
import { confirmed } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { count, when, words } from "../ui/format.js";
import { reload } from "../ui/links.js";
import { listing } from "../ui/listing.js";
import { among, picker } from "../ui/picker.js";
import { table } from "../ui/table.js";
import { showSecret } from "./secret.js";

const TONES = { pending: "busy", succeeded: "good", failed: "bad" };

const typesOf = ({ types }) => types?.map(eventTitle).join(", ") ?? "All events";

export async function webhooksView(signal, id) {
  if (id) return deliveries(await get(path`v1/webhooks/${id}`, { signal }), signal);
  const actions = (webhook) =>
    h(
      "div.row.unbroken",
      h("a.button", { href: path`#/settings/webhooks/${webhook.id}` }, "Deliveries"),
      button("button.danger", "Delete", () => remove(webhook), {
        "aria-label": `Delete ${webhook.url}`,
      }),
    );
  const identity = (webhook) => [
    h("div", h("strong", webhook.url)),
    h("small.muted", typesOf(webhook)),
  ];
  const columns = [
    { title: "Webhook", style: "prose", cell: identity },
    { title: "Made", style: "muted", cell: (webhook) => when(webhook.created_at) },
    { title: "Actions", style: "action", cell: actions },
  ];
  const draw = (webhooks) =>
    webhooks.length > 0
      ? h("div.stacks", table("Webhooks", columns, webhooks))
      : h("p.card.muted", "No webhooks yet.");
  return [
    card(
      "New webhook",
      "Each later event is posted to its URL, signed.",
      webhookForm(),
    ),
    await listing("v1/webhooks", signal, draw),
  ];
}

function webhookForm() {
  const url = h("input", {
    type: "url",
    required: true,
    placeholder: "https://example.com/covey",
  });
  const types = picker(among(EVENT_TYPES), {
    multiple: true,
    placeholder: "Add a type",
  });
  async function submit() {
    const body = {
      url: url.value,
      types: types.chosen.length ? types.chosen : undefined,
    };
    const made = await call("POST", "v1/webhooks", { body, action: "Made a webhook" });
    reload();
    const use = `With this, ${made.url} can check each request's Standard Webhooks signature.`;
    showSecret("The webhook's secret", made.secret, use);
  }
  const fields = h(
    "div.fields.roomy",
    field("URL", url),
    field("Events", types, "With none chosen, it gets them all."),
  );
  return form(fields, "Make webhook", submit);
}

async function remove({ id, url }) {
  const consequence = "It gets no more events, not even those that are pending.";
  if (!(await confirmed(`Delete the webhook to ${url}?`, consequence, "Delete")))
    return;
  await call("DELETE", path`v1/webhooks/${id}`, { action: "Deleted a webhook" });
  reload();
}

function progress(delivery) {
  const { attempts, last_status_code: code, last_error: error } = delivery;
  if (attempts === 0) return "Not tried yet.";
  const retry = delivery.status === "pending" && delivery.next_attempt_at;
  return [
    `${count(attempts, "attempt")}. `,
    code ? `It answered ${code}.` : error,
    retry && h("div.muted", `The next is due ${when(retry)}.`),
  ];
}

async function deliveries(webhook, signal) {
  const columns = [
    { title: "Event", cell: (each) => eventTitle(each.event_type) },
    { title: "Status", cell: ({ status }) => badge(words(status), TONES[status]) },
    { title: "So far", style: "prose", cell: progress },
    { title: "When", style: "numeric.muted", cell: (each) => when(each.created_at) },
  ];
  const draw = (items) =>
    items.length > 0
      ? h("div.stacks", table("Deliveries", columns, items))
      : emptyState(
          "clock",
          "No deliveries",
          "Those of the last 30 days are listed here.",
        );
  const statuses = Object.keys(TONES).map((status) => [status, words(status)]);
  const filters = [["status", "Status", select([[undefined, "Any"], ...statuses])]];
  return [
    h(
      "div.row.apart",
      h("div", h("h2", `Deliveries to ${webhook.url}`), h("p.muted", typesOf(webhook))),
      button("button", "Refresh", reload),
    ),
    await listing(path`v1/webhooks/${webhook.id}/deliveries`, signal, draw, {
      filters,
    }),
  ];
}
