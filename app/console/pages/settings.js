// The workspace's settings: those parts that the key may use.

import { may, session } from "../api/session.js";
import { keysView } from "../settings/keys.js";
import { pruningView } from "../settings/pruning.js";
import { webhooksView } from "../settings/webhooks.js";
import { emptyState, heading, tabs } from "../ui/blocks.js";

const VIEWS = [
  ["keys", "API keys", "admin", keysView],
  ["webhooks", "Webhooks", "admin", webhooksView],
  ["pruning", "Pruning", "write", pruningView],
];

export async function settingsPage({ view, id, signal }) {
  const { name, role, workspace } = session();
  const allowed = VIEWS.filter(([, , needed]) => may(needed));
  const [, , , draw] = allowed.find(([each]) => !view || each === view) ?? [];
  const link = ([each, title], i) => [title, i ? `#/settings/${each}` : "#/settings"];
  const advice = "Keys and webhooks need an admin key, and pruning one that may write.";
  return [
    heading({
      title: "Settings",
      about: `Of the workspace ${workspace}. You are signed in with the ${role} key “${name}”.`,
    }),
    allowed.length > 1 && tabs(...allowed.map(link)),
    draw ? await draw(signal, id) : emptyState("alert", "Not for this key", advice),
  ];
}
