// Shows a secret once. It is only ever in the dialog, which closes with the page.

import { currentKey } from "../api/session.js";
import { copyButton } from "../ui/controls.js";
import { dialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";

export function showSecret(title, secret, use) {
  if (!currentKey()) return; // Its answer came after signing out.
  const text = h("pre", { tabindex: 0 }, secret);
  dialog(title, [
    h("p", `${use} Copy it now: it will not be shown again.`),
    text,
    h("div.row", copyButton("Copy secret", text)),
  ]);
}
