// Buttons, fields and forms that wait for the API and show its refusals.

import { failure } from "./blocks.js";
import { showFailure } from "./dialog.js";
import { fill, h, reveal, uniqueId } from "./dom.js";

export function field(label, control, hint) {
  const input = control.querySelector("input") ?? control;
  input.id = uniqueId();
  const note = hint && h("small.muted", { id: `${input.id}-hint` }, hint);
  if (note) input.setAttribute("aria-describedby", note.id);
  return h("div.field", h("label", { for: input.id }, label), control, note);
}

/** `choices` are [value, text] pairs. Read the value from `.chosen`: it keeps its type. */
export function select(choices, initial) {
  const element = h(
    "select",
    choices.map(([value, text]) => h("option", { selected: value === initial }, text)),
  );
  const get = () => choices[element.selectedIndex]?.[0];
  return Object.defineProperty(element, "chosen", { get });
}

/**
 * Runs `work` with `control` marked busy. It is not disabled, so it keeps the focus.
 * If the user has left its page by then, a failure is shown in a dialog with that `title`.
 */
export async function whileBusy(control, work, onError, title) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    // The sign-in page tells of a key that has stopped working.
    if (error?.name === "AbortError" || (error.status === 401 && !control.isConnected))
      return;
    if (control.isConnected && !control.closest("[inert]")) onError(error);
    else showFailure(error, title);
  } finally {
    control.ariaBusy = null;
  }
}

/** A button whose failure is shown in a dialog. */
export function button(selector, content, work, attributes = {}) {
  const onclick = () => whileBusy(element, work, showFailure);
  const element = h(selector, { type: "button", onclick, ...attributes }, content);
  return element;
}

/** A form whose failure is shown above its button. */
export function form(content, label, submit) {
  const trouble = h("div.slot");
  const send = h("button.primary", label);
  const onsubmit = (event) => {
    event.preventDefault();
    fill(trouble);
    whileBusy(
      send,
      submit,
      (error) => fill(trouble, failure(error)),
      `“${label}” did not work`,
    );
  };
  const element = h(
    "form.stack",
    { onsubmit },
    content,
    trouble,
    h("div.row.submit", send),
  );
  // A browser cannot point at a field that is folded away.
  element.addEventListener("invalid", ({ target }) => reveal(target), true);
  return element;
}

/**
 * `.chosen` is the number, or undefined while it is blank or no number.
 * A browser's own number field would drop the comma of "1,5", and take it for 15.
 */
export function numberInput({ min = -Infinity, max = Infinity, ...attributes }) {
  const input = h("input", { autocomplete: "off", ...attributes });
  function get() {
    const value = input.value.trim() ? Number(input.value) : Number.NaN;
    return Number.isFinite(value) ? value : undefined;
  }
  function fault() {
    if (get() === undefined)
      return input.value && "Write a number such as 1500 or 1.5.";
    if (get() < min) return `The least is ${min}.`;
    return get() > max ? `The most is ${max}.` : "";
  }
  input.addEventListener("input", () => input.setCustomValidity(fault()));
  return Object.defineProperty(input, "chosen", { get });
}

/** A share that is typed as a percentage. `.share` is from 0 to 1. */
export function percentInput(share, attributes = {}) {
  const input = numberInput({ min: 0, max: 100, required: true, ...attributes });
  // Or 7% would be 7.000000000000001.
  const tidy = (value) => Math.round(value * 1e12) / 1e12;
  Object.defineProperty(input, "share", {
    get: () => tidy(input.chosen / 100),
    set(value) {
      input.value = tidy(value * 100);
      input.setCustomValidity("");
    },
  });
  return Object.assign(input, { share });
}

/** A datetime-local field's time, in UTC as the API takes it. */
export const instantOf = ({ value }) =>
  value ? new Date(value).toISOString() : undefined;

/** Copies the text of `source`. */
export function copyButton(label, source) {
  const element = button("button", label, async () => {
    // Browsers give the clipboard only to pages on HTTPS or localhost.
    if (navigator.clipboard) await navigator.clipboard.writeText(source.textContent);
    else getSelection().selectAllChildren(source);
    element.textContent = navigator.clipboard ? "Copied" : "Press Ctrl+C";
  });
  return element;
}
