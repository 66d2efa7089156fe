// What is kept of a name's predictions.

import { call, path } from "../api/client.js";
import { may } from "../api/session.js";
import { card } from "../ui/blocks.js";
import { field, form, percentInput } from "../ui/controls.js";
import { confirmed } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { number, percent } from "../ui/format.js";

export const keepingCard = (model, settings, onSaved) =>
  card(
    "What is kept",
    `These settings hold for every version of ${model.name}. Drift is counted whatever they are.`,
    may("write") ? keepingForm(model, settings, onSaved) : inWords(settings),
  );

const inWords = ({ id_column: id, keep_rows: rows, keep_days: days }) =>
  h(
    "p",
    `Id column: ${id ?? "none"}. Rows kept: ${percent(rows)}. Days kept: ${number(days)}.`,
  );

function keepingForm(model, settings, onSaved) {
  let saved = settings;
  const id = h("input", { value: settings.id_column, placeholder: "None" });
  const rows = percentInput(settings.keep_rows);
  const days = h("input", {
    type: "number",
    value: settings.keep_days,
    min: 0.01,
    max: 3650,
    step: "any",
    required: true,
  });
  async function submit() {
    const body = {
      id_column: id.value || null,
      keep_rows: rows.share,
      keep_days: days.valueAsNumber,
    };
    if (body.keep_days < saved.keep_days) {
      const title = `Keep the traffic of ${model.name} for less time?`;
      const consequence =
        "Older predictions, rows and outcomes will be deleted for good.";
      if (!(await confirmed(title, consequence, "Save"))) return;
    }
    saved = await call("PUT", path`v1/models/${model.id}/monitor`, {
      body,
      action: "Saved what is kept",
    });
    await onSaved(saved);
  }
  const fields = h(
    "div.fields.roomy",
    field(
      "Id column",
      id,
      "Sent with each row, to join its outcome. It need not be a feature.",
    ),
    field("Rows kept, in %", rows, "These are kept whole, to retrain on."),
    field("Days kept", days, "Allow for the time that outcomes take."),
  );
  return form(fields, "Save settings", submit);
}
