// Reads all that is known of one name: its versions, its aliases and their history.

import { get, pages, path } from "../api/client.js";

// An alias's trial ends before it moves or another starts, often in the same instant.
const HISTORY = ["alias.moved", "trial.started", "trial.ended"];

async function every(route, filter, signal) {
  const all = await Array.fromAsync(pages(route, { ...filter, limit: 1000 }, signal));
  return all.flatMap(({ items }) => items);
}

export const trialOf = (holder, alias) =>
  holder.trials.find((trial) => trial.alias === alias);

/**
 * `versions` and `history` are newest first. Each of `aliases` has its `holder`, any
 * `trial` and when that started, and the `previous` version, if it can return to one.
 */
export async function rolloutState({ id, name }, signal) {
  // Read first, so that every version that an alias points at is among `versions`.
  const { items } = await get(path`v1/models/${id}/aliases`, { signal });
  const [versions, ...events] = await Promise.all([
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
