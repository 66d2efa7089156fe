// The pieces that pages are laid out from.

import { h, icon } from "./dom.js";

/** `trail` is the way back, as [text, href] pairs. */
export function heading({ trail = [], title, badges, about, actions }) {
  const links = trail.map(([text, href]) => h("a", { href }, text));
  return h(
    "header.heading",
    h(
      "div",
      links.length > 0 && h("nav.trail", { "aria-label": "Breadcrumb" }, links),
      h("div.row", h("h1", { tabindex: -1 }, title), badges),
      about && h("p.muted", about),
    ),
    actions && h("div.row", actions),
  );
}

export const card = (title, about, ...content) =>
  h("section.card", h("header", h("h2", title), about && h("p.muted", about)), content);

export const badge = (text, tone = "") => h(`span.badge.${tone}`, text);

/** Phrases with dots between them. */
export const facts = (...phrases) =>
  phrases.filter(Boolean).flatMap((phrase, i) => (i ? [" · ", phrase] : [phrase]));

/** Links to the views of one thing, as [text, href] pairs. */
export function tabs(...links) {
  const tab = ([text, href]) =>
    h("a", { href, "aria-current": href === location.hash && "page" }, text);
  return h("nav.tabs", { "aria-label": "Views" }, links.filter(Boolean).map(tab));
}

export const emptyState = (symbol, title, advice, action) =>
  h("div.card.empty", icon(symbol), h("h2", title), h("p.muted", advice), action);

export const loading = (text = "Loading") =>
  h("p.loading", { role: "status" }, `${text}…`);

export const failure = (error) =>
  h("div.notice.bad", { role: "alert" }, icon("alert"), h("p", error.message));

const WARNINGS_SHOWN = 3;

export function warnings(notices) {
  if (notices.length === 0) return null;
  const lines = notices.map(({ message }) => h("p", message));
  const rest = lines.splice(WARNINGS_SHOWN);
  const more =
    rest.length > 0 && h("details", h("summary", `${rest.length} more`), rest);
  return h("div.notice.warn", icon("alert"), h("div", lines, more));
}

/** Shows that something is on its way, then the thing, or else why it did not come. */
export function later(promise) {
  const place = loading();
  promise.then(
    (content) => place.replaceWith(...[content].flat().filter(Boolean)),
    (error) => place.replaceWith(failure(error)),
  );
  return place;
}
