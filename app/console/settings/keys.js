// Makes, lists and revokes API keys.

import { call, path } from "../api/client.js";
import { ROLES, session } from "../api/session.js";
import { badge, card } from "../ui/blocks.js";
import { button, field, form, select } from "../ui/controls.js";
import { confirmed, showFailure } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { when } from "../ui/format.js";
import { reload } from "../ui/links.js";
import { listing } from "../ui/listing.js";
import { table } from "../ui/table.js";
import { showSecret } from "./secret.js";

const RIGHTS = {
  predict: "only predicts",
  read: "also sees everything",
  write: "also makes changes",
  admin: "also keys and webhooks",
};
const LOST =
  "The key was made, but the answer with its secret was lost. Revoke it, and make another.";

const managesAllWorkspaces = () => session().workspace === "default";

export async function keysView(signal) {
  const revoker = (key) =>
    button("button.danger", "Revoke", () => revoke(key), {
      "aria-label": `Revoke ${key.name}`,
    });
  const columns = [
    { title: "Key", style: "prose", cell: (key) => h("strong", key.name) },
    { title: "Role", cell: (key) => badge(key.role) },
    managesAllWorkspaces() && { title: "Workspace", cell: (key) => key.workspace },
    { title: "Made", style: "muted", cell: (key) => when(key.created_at) },
    { title: "Action", style: "numeric.action", cell: revoker },
  ].filter(Boolean);
  const draw = (keys) =>
    keys.length > 0 && h("div.stacks", table("API keys", columns, keys));
  return [card("New key", null, keyForm()), await listing("v1/keys", signal, draw)];
}

function keyForm() {
  const name = h("input", { required: true, maxlength: 200 });
  const role = select(ROLES.map((each) => [each, `${each}: ${RIGHTS[each]}`]));
  const workspace = h("input", { placeholder: "default", autocapitalize: "off" });
  async function submit() {
    const body = {
      name: name.value.trim(),
      role: role.chosen,
      workspace: workspace.value.trim() || undefined,
    };
    const made = await call("POST", "v1/keys", { body, action: "Made a key" });
    reload();
    const title = `The key “${made.name}”`;
    if (made.key)
      showSecret(title, made.key, "Its holder sends this as a bearer token.");
    else showFailure({ message: LOST }, title);
  }
  const fields = h(
    "div.fields.roomy",
    field("Name", name, "Who or what it is for. Events show this."),
    field("Role", role),
    managesAllWorkspaces() &&
      field("Workspace", workspace, "A new name starts an empty workspace."),
  );
  return form(fields, "Make key", submit);
}

async function revoke(key) {
  // The API does not tell a key its own id.
  const own = ["name", "role", "workspace"].every(
    (fact) => key[fact] === session()[fact],
  );
  const consequence = `Whatever uses it is refused within two seconds.${own ? " You seem to be signed in with it, and would be signed out." : ""}`;
  if (!(await confirmed(`Revoke “${key.name}”?`, consequence, "Revoke"))) return;
  await call("DELETE", path`v1/keys/${key.id}`, { action: "Revoked a key" });
  reload();
}
