// Gives a request whose answer was lost the same Idempotency-Key when it is sent again.

const unanswered = new Map();
addEventListener("session", () => unanswered.clear());

const describe = (part) =>
  part instanceof File ? [part.name, part.size, part.lastModified] : part;

/** Call `settle` once it is known whether the request took effect. */
export function idempotency(url, body) {
  const content = body instanceof FormData ? [...body.values()] : [body];
  const request = JSON.stringify([url, content.map(describe)]);
  if (!unanswered.has(request)) {
    // `randomUUID` exists only on HTTPS and localhost.
    unanswered.set(request, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  }
  return { key: unanswered.get(request), settle: () => unanswered.delete(request) };
}
