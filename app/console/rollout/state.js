// Reads all that is known of one name: its versions, its aliases and their history.

import { get } from "../api/client.js";

// An alias's trial ends before it moves or another starts, often in the same instant.
const HISTORY = ["alias.moved", "trial.started", "trial.ended"];
const MOVES_KEPT = 100;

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
export async function rolloutState(name, signal) {
  const [versions, ...events] = await Promise.all([
    every("v1/models", { name }, signal),
    ...HISTORY.map((type) => every("v1/events", { type, model: name }, signal)),
  ]);
  const history = events
    .flat()
    .sort((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at));
  const byNumber = new Map(versions.map((model) => [model.version, model]));

  function describe(holder, alias) {
    const own = (type) =>
      history.filter((e) => e.type === type && e.data.alias === alias);
    const previous = earlierVersions(own("alias.moved")).findLast(
      (number) => number !== holder.version && byNumber.has(number),
    );
    return {
      alias,
      holder,
      trial: trialOf(holder, alias),
      trialStart: own("trial.started")[0]?.created_at,
      previous: byNumber.get(previous),
    };
  }
  const aliases = versions
    .flatMap((holder) => holder.aliases.map((alias) => describe(holder, alias)))
    .sort((a, b) => a.alias.localeCompare(b.alias));
  return { versions, aliases, history };
}

/** The API does not tell where rollbacks lead, so an alias's moves are replayed. */
function earlierVersions(moves) {
  let stack = [];
  for (const { data } of moves.toReversed()) {
    if (data.rollback) stack = stack.slice(0, stack.lastIndexOf(data.to_version));
    else if (data.from_version === null) stack = [];
    else stack = [...stack, data.from_version].slice(-MOVES_KEPT);
  }
  return stack;
}
