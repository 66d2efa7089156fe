// The bar at the foot of the window, with the curl command for what was just done.

import { copyButton } from "./controls.js";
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
  const copy = copyButton("Copy curl", code);
  // Without a clipboard the command is selected instead, which needs it shown.
  copy.addEventListener(
    "click",
    () => {
      details.open ||= !navigator.clipboard;
    },
    { capture: true },
  );
  return h("div.page", details, copy);
}
