// The address of each page.

import { path } from "../api/client.js";

const address = (kind) => (id, view) =>
  path`#/${kind}/${id}` + (view ? `/${view}` : "");

export const datasetLink = address("datasets");
export const jobLink = address("jobs");
export const modelLink = address("models");

export function go(link) {
  location.hash = link;
}

/** Draws the current page afresh. */
export const reload = () => dispatchEvent(new Event("hashchange"));
