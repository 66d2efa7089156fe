// Chooses a model's name, to filter a list by.

import { fromList, orTyped, picker } from "../ui/picker.js";

const names = fromList("v1/models", ({ name }) => [name, name], { alias: "latest" });

/** Jobs and events outlive their models, so any name that is typed can be chosen. */
export const namePicker = (name) =>
  picker(orTyped(names), { initial: name && [name, name], placeholder: "Any" });
