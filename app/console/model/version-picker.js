// Chooses among the models that an evaluation can set against a given one.

import { find, get, path } from "../api/client.js";
import { modelTitle } from "../ui/format.js";
import { picker } from "../ui/picker.js";

const VERSIONS_SEARCHED = 50;

export function versionPicker(model) {
  const isComparable = (other) =>
    other.id !== model.id &&
    ["target", "task", "positive_class"].every((name) => other[name] === model[name]);
  async function source(typed) {
    const { models, more } = await search(typed.trim(), model.name);
    const choices = models
      .filter(isComparable)
      .map((each) => [each.id, modelTitle(each), each.aliases.join(", ")]);
    const none = "No other model with this target and positive class matches.";
    return { choices, more, note: choices.length === 0 ? none : undefined };
  }
  return picker(source, { placeholder: "No other model" });
}

/**
 * The newest versions alone could all be of one name. So before them come the version
 * that `typed` names, those that serve, and each name's latest.
 */
async function search(typed, ownName) {
  const [name, tag] = typed.split("@");
  const list = (filter) => {
    const query = { ...filter, q: name, limit: VERSIONS_SEARCHED };
    return get(`v1/models?${new URLSearchParams(query)}`);
  };
  // Without "@", what is typed may be a version or an alias of the model's own name.
  const ref = tag ? `${name || ownName}@${tag}` : `${ownName}@${name || "production"}`;
  const [named, ...pages] = await Promise.all([
    find(path`v1/models/${ref}`),
    list({ alias: "production" }),
    list({ alias: "latest" }),
    list({}),
  ]);
  const fits = ({ version, aliases }) =>
    [String(version), ...aliases].some((each) => each.startsWith(tag ?? ""));
  const found = [named, ...pages.flatMap(({ items }) => items).filter(fits)];
  const distinct = new Map(found.filter(Boolean).map((each) => [each.id, each]));
  return { models: [...distinct.values()], more: pages.some((p) => p.next_cursor) };
}
