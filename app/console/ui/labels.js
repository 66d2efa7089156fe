// The description and tags of a dataset or a model.

import { call } from "../api/client.js";
import { may } from "../api/session.js";
import { badge } from "./blocks.js";
import { button, field } from "./controls.js";
import { dialog, showFailure } from "./dialog.js";
import { h } from "./dom.js";
import { reload } from "./links.js";
import { textList } from "./picker.js";

export const tagBadges = ({ tags }) => tags.map((tag) => badge(tag));

/** Shows them, with a way to edit them. `route` takes the PATCH. */
export function labels(route, title, item) {
  async function edit() {
    const description = h("textarea", { rows: 4 }, item.description);
    const tags = textList(item.tags);
    const fields = [field("Description", description), field("Tags", tags)];
    // After a refusal the dialog opens again, with what was typed.
    while (await dialog(`Describe ${title}`, fields, "Save")) {
      const body = { description: description.value.trim() || null, tags: tags.chosen };
      try {
        await call("PATCH", route, { body, action: "Saved a description and tags" });
        return reload();
      } catch (error) {
        await showFailure(error);
      }
    }
  }
  return h(
    "div.row.labels.slot",
    item.description && h("p", item.description),
    tagBadges(item),
    may("write") && button("button.link.muted", "Edit description and tags", edit),
  );
}
