// Pickers of datasets and of models, which search all that the workspace has.

import { find, get, path } from "../api/client.js";
import { count, when } from "../ui/format.js";
import { fromList, picker } from "../ui/picker.js";
import { modelTitle } from "./comparison.js";

const VERSIONS_SEARCHED = 50;

/** `without` is the id of a dataset not to offer. */
export function datasetPicker({ without, ...attributes } = {}) {
  const choice = ({ id, name, rows, created_at }) =>
    id !== without && [id, name, `${count(rows, "row")}, ${when(created_at)}`];
  return picker(fromList("v1/datasets", choice), {
    placeholder: "Type to search",
    ...attributes,
  });
}

/** Of the models that an evaluation can set against `model`. */
export function rivalPicker(model) {
  const isRival = (other) =>
    other.id !== model.id &&
    ["target", "task", "positive_class"].every((name) => other[name] === model[name]);
  async function source(typed) {
    const { models, more } = await search(typed.trim(), model.name);
    const choices = models
      .filter(isRival)
      .map((each) => [each.id, modelTitle(each), each.aliases.join(", ")]);
    const note = choices.length === 0 && "No model with the same target matches.";
    return { choices, more, note: note || undefined };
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
