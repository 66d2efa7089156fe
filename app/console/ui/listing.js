// One of the API's lists, with its filters, a page at a time.

import { get } from "../api/client.js";
import { failure } from "./blocks.js";
import { button, field } from "./controls.js";
import { fill, h } from "./dom.js";

/** A filter that is typed into. */
export const searchBox = (placeholder, value) =>
  h("input", { type: "search", placeholder, value });

/**
 * `draw(items)` gives the list's elements, again whenever older items are loaded or a
 * filter changes. `fixed` is part of every query. `filters` are [parameter, label, control].
 */
export async function listing(route, signal, draw, { fixed, filters = [] } = {}) {
  const results = h("div.stack");
  const fields = h(
    "search.fields.roomy.slot",
    filters.map(([, label, control]) => field(label, control)),
  );
  let latest;

  async function load(chosen, earlier = [], cursor = undefined) {
    const request = Symbol();
    latest = request;
    const query = new URLSearchParams({
      ...fixed,
      ...chosen,
      ...(cursor && { cursor }),
    });
    const page = await get(`${route}?${query}`, { signal });
    const items = [...earlier, ...page.items];
    const unfiltered = Object.keys(chosen).length === 0;
    const content =
      items.length > 0 || unfiltered
        ? await draw(items)
        : h("p.card.muted", "Nothing matches.");
    if (latest !== request) return;
    const older = () => load(chosen, items, page.next_cursor);
    const more =
      page.next_cursor && h("div.row", button("button", "Load older", older));
    fill(results, content, more);
    fields.hidden = unfiltered && items.length === 0;
  }

  function read() {
    const values = filters.map(([name, , control]) => [
      name,
      "chosen" in control ? control.chosen : control.value.trim(),
    ]);
    return Object.fromEntries(values.filter(([, value]) => value));
  }

  let shown = read();
  fields.oninput = fields.onchange = () => {
    if (JSON.stringify(read()) === JSON.stringify(shown)) return;
    shown = read();
    load(shown).catch((error) => signal.aborted || fill(results, failure(error)));
  };
  await load(shown);
  return h("div.stack", fields, results);
}
