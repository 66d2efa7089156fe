// What a model or a job came from. Any of it may have been deleted since: then it is null.

import { find, get, path } from "../api/client.js";

export const datasetOf = ({ dataset_id: id }, signal) =>
  find(path`v1/datasets/${id}`, { signal });

export const modelOf = ({ model_id: id }, signal) =>
  find(path`v1/models/${id}`, { signal });

/** A version that only changed a threshold never had one. */
export async function trainingJobOf({ id }, signal) {
  const { items } = await get(path`v1/jobs?kind=train&model=${id}`, { signal });
  return items[0] ?? null;
}
