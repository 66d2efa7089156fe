// Reads all that is known of one name: its versions, its aliases and their history.

import { get, path } from "../api/client.js";

// An alias's trial ends before it moves or another starts, often in the same instant.
const HISTORY = ["alias.moved", "trial.started", "trial.ended"];

async function every(route, filter, signal) {
  const items = [];
  let cursor;
  do {
    const query = { ...filter, limit: 1000, ...(cursor && { cursor }) };
    const page = await get(`${route}?${new URLSearchParams(query)}`, { signal });
    items.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor);
  return items;
}

export const trialOf = (holder, alias) =>
  holder.trials.find((trial) => trial.alias === alias);

/**
 * `versions` and `history` are newest first. Each of `aliases` has its `holder`, any
 * `trial` and when that started, and the `previous` version, if it can return to one.
 */
export async function rolloutState({ id, name }, signal) {
  const [{ items }, versions, ...events] = await Promise.all([
    get(path`v1/models/${id}/aliases`, { signal }),
    every("v1/models", { name }, signal),
    ...HISTORY.map((type) => every("v1/events", { type, model: name }, signal)),
  ]);
  const history = events
    .flat()
    .sort((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at));
  const byNumber = new Map(versions.map((model) => [model.version, model]));

  function describe({ alias, version, rollback_version }) {
    const holder = byNumber.get(version);
    const started = (event) =>
      event.type === "trial.started" && event.data.alias === alias;
    return {
      alias,
      holder,
      trial: trialOf(holder, alias),
      trialStart: history.find(started)?.created_at,
      previous: byNumber.get(rollback_version),
    };
  }
  const aliases = items.map(describe);
  return { versions, aliases, history };
}
