// Shows each of the API's errors beside the control that it is about.

import { h, reveal } from "../ui/dom.js";

/** Says which part of the request `element` edits, such as ["validation", "group"]. */
export function placed(loc, element) {
  element.dataset.loc = JSON.stringify(loc);
  return element;
}

/** The element for `loc`, or for what holds it, or else for a part of it. */
export function elementAt(root, loc) {
  const places = [...root.querySelectorAll("[data-loc]")];
  const holding = loc.map((_, i) => JSON.stringify(loc.slice(0, loc.length - i)));
  const within = `${JSON.stringify(loc).slice(0, -1)},`;
  const exact = holding.map((path) => places.find((e) => e.dataset.loc === path));
  return exact.find(Boolean) ?? places.find((e) => e.dataset.loc.startsWith(within));
}

export const focusWithin = (element) =>
  element?.querySelector("input, select, button")?.focus();

/** Takes the place of those shown before. True if every error has found its control. */
export function showFaults(root, errors) {
  for (const old of root.querySelectorAll(".fault")) old.remove();
  const elements = errors.map(({ loc }) => elementAt(root, loc));
  for (const [i, element] of elements.entries()) {
    if (!element) continue;
    const message = h("small.fault", { role: "alert" }, errors[i].msg);
    element.append(message);
    element.addEventListener("input", () => message.remove(), { once: true });
    reveal(element);
  }
  focusWithin(elements.find(Boolean));
  return elements.every(Boolean);
}
