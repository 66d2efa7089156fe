// Sends a file of what really happened, to be joined to the kept predictions.

import { call, fileForm, path } from "../api/client.js";
import { card, failure, loading, warnings } from "../ui/blocks.js";
import { field, instantOf, whileBusy } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { dropZone } from "../ui/drop-zone.js";
import { count, number } from "../ui/format.js";

export function outcomesCard(model, { id_column: id }, onSent) {
  if (!id) {
    const advice =
      "First set an id column. Predictions made from then on can be given outcomes.";
    return card("Send outcomes", null, h("p.muted", advice));
  }
  const before = h("input", { type: "datetime-local" });
  const status = h("div.stack.slot");
  const zone = dropZone((file) =>
    whileBusy(
      zone,
      () => send(file),
      (error) => fill(status, failure(error)),
      `${file.name} was refused`,
    ),
  );

  async function send(file) {
    const time = instantOf(before);
    const query = time ? path`?predicted_before=${time}` : "";
    const body = fileForm(file);
    fill(status, loading(`Sending ${file.name}`));
    const route = path`v1/models/${model.id}/outcomes` + query;
    fill(status, receipt(await call("POST", route, { body, action: "Sent outcomes" })));
    await onSent();
  }
  const hint =
    "Optional. For ids that have been scored again since these outcomes' round.";
  return card(
    "Send outcomes",
    `A table with the columns “${id}” and “${model.target}”.`,
    field("Predicted before", before, hint),
    zone,
    status,
  );
}

function receipt({ matched, unmatched, unmatched_ids: ids, warnings: notices }) {
  const examples =
    ids.length > 0 ? `, such as ${ids.map((id) => `“${id}”`).join(", ")}` : "";
  return [
    h(
      "p",
      { role: "status" },
      h("strong", `${count(matched, "row")} matched, ${number(unmatched)} unmatched.`),
    ),
    unmatched > 0 &&
      h(
        "p.muted",
        `Unmatched rows are not stored. They lack an id, an outcome or a kept prediction${examples}.`,
      ),
    warnings(notices),
  ];
}
