// Calls the public API. Every failure becomes a Problem.

import { curlCommand } from "./curl.js";
import { idempotency } from "./idempotency.js";
import { currentKey, signOut } from "./session.js";

const UNREACHABLE = "Covey cannot be reached. Is it running?";
const BROKE_OFF =
  "The file could not be sent. Check that Covey is running, and choose it again.";

class Problem extends Error {
  constructor({ status = 0, code, detail, errors = [] }) {
    super(detail);
    Object.assign(this, { status, code, errors });
  }
}

/** A template tag that escapes what is put into a URL. */
export const path = (parts, ...values) =>
  String.raw(parts, ...values.map(encodeURIComponent));

/** `action` names the request to the user, who is then offered it as a curl command. */
export async function call(method, route, { body, ...options } = {}) {
  const sent = body instanceof FormData ? body : JSON.stringify(body);
  const { response } = await send(method, route, { ...options, body: sent });
  const text = await response.text();
  return text ? JSON.parse(text, keepLongIntegers) : null;
}

export const get = (route, options) => call("GET", route, options);

/** Each page of one of the API's lists. */
export async function* pages(route, query, signal) {
  let cursor;
  do {
    const asked = new URLSearchParams({ ...query, ...(cursor && { cursor }) });
    const page = await get(`${route}?${asked}`, { signal });
    yield page;
    cursor = page.next_cursor;
  } while (cursor);
}

/** The body that sends a file, with any `name` and reading `options`. */
export function fileForm(file, { name, options = {} } = {}) {
  const body = new FormData();
  body.set("file", file);
  if (name) body.set("name", name);
  if (Object.keys(options).length > 0) body.set("options", JSON.stringify(options));
  return body;
}

/** Posts `body`, and gives the answer as CSV in a Blob, with its warnings. */
export async function postForCsv(route, options) {
  const answer = await send("POST", route, { ...options, accept: "text/csv" });
  const warnings = JSON.parse(answer.getResponseHeader("Covey-Warnings") ?? "[]");
  return { csv: answer.response, warnings };
}

/** Null if there is no such thing, as when a model has outlived its dataset. */
export async function find(route, options) {
  try {
    return await get(route, options);
  } catch (error) {
    if (error.status === 404) return null;
    throw error;
  }
}

export async function download(route, saveAs, action) {
  save((await send("GET", route, { saveAs, action })).response, saveAs);
}

export function save(blob, saveAs) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: saveAs }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function send(method, route, { body, action, saveAs, ...options }) {
  // Relative to the page, so that Covey may stand behind a proxy at any path.
  const url = new URL(route, location.href).href;
  const once = method === "POST" ? idempotency(url, body) : undefined;
  const answer = await exchange(method, url, body, { ...options, once });
  const { status, response } = answer;
  if (status < 500) once?.settle();
  if (status >= 400) {
    const problem = await readProblem(status, response);
    if (status === 401 && currentKey()) signOut(problem);
    throw problem;
  }
  if (action) {
    const command = curlCommand({ method, url, body, saveAs, ...options });
    dispatchEvent(new CustomEvent("action", { detail: { action, command } }));
  }
  return answer;
}

// Unlike fetch, XMLHttpRequest tells how far an upload has come.
function exchange(method, url, body, options) {
  const { key = currentKey(), accept, once, signal, onProgress } = options;
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    request.open(method, url);
    request.responseType = "blob";
    request.setRequestHeader("Authorization", `Bearer ${key}`);
    if (accept) request.setRequestHeader("Accept", accept);
    if (once) request.setRequestHeader("Idempotency-Key", once.key);
    if (typeof body === "string") {
      request.setRequestHeader("Content-Type", "application/json");
    }
    request.upload.onprogress = (event) => onProgress?.(event.loaded / event.total);
    request.onload = () => resolve(request);
    request.onabort = () => reject(signal?.reason);
    request.onerror = () =>
      reject(
        new Problem({ detail: body instanceof FormData ? BROKE_OFF : UNREACHABLE }),
      );
    request.onloadend = () => signal?.removeEventListener("abort", abort);
    signal?.addEventListener("abort", abort);
    request.send(body);
  });
}

async function readProblem(status, response) {
  if (response.type === "application/problem+json") {
    return new Problem(JSON.parse(await response.text()));
  }
  return new Problem({ status, detail: `The server answered with status ${status}.` });
}

// JavaScript would round an id or a label beyond 2^53, so those stay as their digits.
function keepLongIntegers(_, value, context) {
  const rounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return rounded && /^-?\d+$/.test(context?.source) ? context.source : value;
}
