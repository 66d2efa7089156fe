// One model: its heading, and the view that the address names.

import { call, download, get, path } from "../api/client.js";
import { analysesView } from "../model/analyses.js";
import { aliasBadges, modelTitle } from "../model/comparison.js";
import { overview } from "../model/overview.js";
import { specTitle } from "../model/tree.js";
import { tryView } from "../model/try.js";
import { versionsView } from "../model/versions.js";
import { monitoringView } from "../monitor/view.js";
import { facts, heading, tabs, warnings } from "../ui/blocks.js";
import { button } from "../ui/controls.js";
import { confirmed } from "../ui/dialog.js";
import { bytes, count, duration } from "../ui/format.js";
import { go, modelLink } from "../ui/links.js";

const VIEWS = [
  [undefined, "Overview", overview],
  ["try", "Try a row", tryView],
  ["analyses", "Analyses", analysesView],
  ["monitoring", "Monitoring", monitoringView],
  ["versions", "Versions", versionsView],
];

export async function modelPage({ id, view, signal }) {
  const model = await get(path`v1/models/${id}`, { signal });
  const [, , draw] = VIEWS.find(([name]) => name === view);
  return [
    heading({
      trail: [["Models", "#/models"]],
      title: modelTitle(model),
      badges: aliasBadges(model),
      about: facts(
        specTitle(model.spec),
        `predicts ${model.target} from ${count(model.features.length, "column")}`,
        model.objective && `objective ${model.objective}`,
        model.exposure && `in proportion to ${model.exposure}`,
        `trained in ${duration(model.fit_seconds)}`,
        bytes(model.size_bytes),
      ),
      actions: actions(model),
    }),
    warnings(model.warnings),
    tabs(...VIEWS.map(([name, title]) => [title, modelLink(id, name)])),
    await draw(model, signal),
  ];
}

function actions({ id }) {
  const route = path`v1/models/${id}`;
  const exporter = (title, format) =>
    button("button", title, () =>
      download(
        `${route}/export?format=${format}`,
        `${id}.${format}`,
        "Exported a model",
      ),
    );
  async function remove() {
    if (
      !(await confirmed(
        "Delete this model?",
        "It stops serving, and is gone for good.",
        "Delete",
      ))
    )
      return;
    await call("DELETE", route, { action: "Deleted a model" });
    go("#/models");
  }
  return [
    button("button.danger", "Delete", remove),
    exporter("Export joblib", "joblib"),
    exporter("Export ONNX", "onnx"),
  ];
}
