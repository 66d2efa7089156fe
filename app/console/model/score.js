// Scores a file or a stored dataset.

import { call, fileForm, path, postForCsv } from "../api/client.js";
import { may } from "../api/session.js";
import { datasetPicker } from "../dataset/picker.js";
import { readingOptions } from "../dataset/reading-options.js";
import { upload } from "../dataset/upload.js";
import { card, failure, warnings } from "../ui/blocks.js";
import { button, field, form, select, whileBusy } from "../ui/controls.js";
import { showFailure } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { dropZone } from "../ui/drop-zone.js";
import { bytes, count } from "../ui/format.js";
import { among, asChoices, picker } from "../ui/picker.js";
import { levelField } from "./level-field.js";
import { answeredPredictions } from "./predictions.js";
import { runs } from "./runs.js";
import { datasetOf } from "./sources.js";

const LONGEST_NAME = 200;
const EXTENSIONS = /(\.[a-z]{2,7})?(\.(gz|bz2|xz|zst|zip))?$/i;

export async function scoreView(model, signal) {
  const [training, past] = await Promise.all([
    datasetOf(model, signal),
    runs(model, { batch_prediction: "Predictions" }, signal),
  ]);
  const next = h("div.stack.slot");
  const options = readingOptions();
  const stored = datasetPicker({ placeholder: "Type to search" });
  // An upload is read like the training dataset. Without that, only predict knows how.
  const storing = select(
    [
      [true, "Store it, to keep its columns"],
      [false, "Score it without storing it"],
    ],
    may("write") && Boolean(training),
  );
  const zone = dropZone(take);
  let chosenFile;

  function take(file) {
    if (zone.ariaBusy) return;
    chosenFile = file;
    stored.choose();
    if (!storing.chosen) return fill(next, directForm(model, file, options, signal));
    const reading = { like: training?.id, ...options.read() };
    whileBusy(
      zone,
      () => upload(file, { options: reading }, next).then(offer),
      refused,
      `${file.name} was refused`,
    );
  }
  function refused(error) {
    const again = button("button", "Try again", () => take(chosenFile));
    // Predict knows more than an upload, such as which column a bare file leaves out.
    const direct = button("button", "Score without storing", () =>
      fill(next, directForm(model, chosenFile, options, signal)),
    );
    fill(next, failure(error), h("div.row", again, direct));
    options.element.open ||= error.status === 422;
  }
  const offer = (dataset) => fill(next, datasetForm(model, dataset, past.add));

  storing.onchange = () => chosenFile && take(chosenFile);
  stored.onchange = async () => {
    chosenFile = null;
    fill(next);
    const dataset_id = stored.chosen;
    const dataset =
      dataset_id && (await datasetOf({ dataset_id }, signal).catch(showFailure));
    if (dataset && stored.chosen === dataset_id) offer(dataset);
  };
  const choices = h(
    "div.fields.roomy",
    field("A file", storing),
    field("Or a stored dataset", stored),
  );
  const about = [
    "A file is read as the model's training file was.",
    !training &&
      may("write") &&
      " That dataset is deleted, so a file that you store may need reading options.",
  ];
  return [
    card("Rows to score", about, zone, may("write") && choices, options.element, next),
    past.element,
  ];
}

function resultName(source, { name, version }) {
  return [...`${source}-${name}-${version}-predictions`].slice(-LONGEST_NAME).join("");
}

function datasetForm(model, dataset, onStart) {
  const names = dataset.columns.map(({ name }) => name);
  const keep = picker(among(asChoices(names)), {
    multiple: true,
    placeholder: "Type to search",
  });
  const level = levelField(model);
  async function submit() {
    const body = {
      dataset_id: dataset.id,
      name: resultName(dataset.name, model),
      keep: keep.chosen.length > 0 ? keep.chosen : undefined,
      interval: level.read(),
    };
    const route = path`v1/models/${model.id}/batch-predictions`;
    onStart(await call("POST", route, { body, action: "Started scoring" }));
  }
  const kept = field("Columns to keep", keep, "With none chosen, all are kept.");
  return [
    h("p", h("strong", dataset.name), ` · ${count(dataset.rows, "row")}`),
    warnings(dataset.warnings),
    form(h("div.fields.roomy", kept, level.element), "Score", submit),
  ];
}

function directForm(model, file, options, signal) {
  const level = levelField(model);
  const result = h("div.stack.slot");
  async function submit() {
    const query = level.read() ? `?interval=${level.read()}` : "";
    const route = path`v1/models/${model.id}/predict` + query;
    const body = fileForm(file, { options: options.read() });
    fill(result, h("progress", { "aria-label": "Progress" }));
    const sent = postForCsv(route, { body, signal, action: "Scored a file" });
    const answer = await sent.finally(() => fill(result));
    const name = resultName(file.name.replace(EXTENSIONS, ""), model);
    fill(
      result,
      warnings(answer.warnings),
      await answeredPredictions(answer.csv, name),
    );
  }
  return [
    h("p", h("strong", file.name), ` · ${bytes(file.size)}`),
    h(
      "p.muted",
      "Nothing is stored, so the predictions come without the file's columns, in the order of its rows.",
    ),
    form(h("div.fields.roomy", level.element), "Score", submit),
    result,
  ];
}
