// The bar at the foot of the window, with the curl command for what was just done.

import { button } from "./controls.js";
import { fill, h } from "./dom.js";

export function dock() {
  const element = h("aside.dock", { "aria-label": "Last request", hidden: true });
  addEventListener("action", ({ detail }) => {
    fill(element, describe(detail)).hidden = false;
  });
  addEventListener("session", () => (fill(element).hidden = true));
  return element;
}

function describe({ action, command }) {
  const code = h("pre", { tabindex: 0 }, command);
  const details = h(
    "details",
    h(
      "summary",
      h("strong", { role: "status" }, action),
      h("code", command.replaceAll("\\\n", "")),
    ),
    code,
    h("p", "Set KEY to your API key first."),
  );
  const copy = button("button", "Copy curl", async () => {
    if (!navigator.clipboard) {
      // Browsers give the clipboard only to pages on HTTPS or localhost.
      details.open = true;
      getSelection().selectAllChildren(code);
      copy.textContent = "Press Ctrl+C";
      return;
    }
    await navigator.clipboard.writeText(command);
    copy.textContent = "Copied";
  });
  return h("div.page", details, copy);
}
