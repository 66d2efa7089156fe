// The dialog. It closes with the page that opened it, so it never acts on another's behalf.

import { failure } from "./blocks.js";
import { h } from "./dom.js";

/** True if the user chose `verb`. Without one, the dialog can only be closed. */
export function dialog(title, content, verb) {
  const answers = h(
    "form.row",
    { method: "dialog" },
    h("button", verb ? "Cancel" : "Close"),
    verb && h("button.primary", { value: "yes" }, verb),
  );
  const element = h(
    "dialog",
    { "aria-label": title },
    h("h2", title),
    content,
    answers,
  );
  document.body.appendChild(element).showModal();
  return new Promise((resolve) => {
    element.onclose = () => {
      element.remove();
      resolve(element.returnValue === "yes");
    };
  });
}

/** `title` names the object, as in "Delete churn@3?". */
export const confirmed = (title, consequence, verb) =>
  dialog(title, h("p", consequence), verb);

export const showFailure = (error, title = "That did not work") =>
  dialog(title, failure(error));

for (const kind of ["popstate", "session"]) {
  addEventListener(kind, () => {
    for (const open of document.querySelectorAll("dialog")) open.close("");
  });
}
