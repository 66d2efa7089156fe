// Chooses a dataset by its name.

import { count, when } from "../ui/format.js";
import { fromList, picker } from "../ui/picker.js";

const datasetChoice = ({ id, name, rows, created_at }) => [
  id,
  name,
  `${count(rows, "row")}, ${when(created_at)}`,
];

/** `except` is the id of one to leave out. */
export function datasetPicker({ except, ...options } = {}) {
  const choiceOf = (dataset) => dataset.id !== except && datasetChoice(dataset);
  return picker(fromList("v1/datasets", choiceOf), options);
}
