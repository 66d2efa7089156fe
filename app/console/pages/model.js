// One model: its heading, and the view that the address names.

import { call, download, get, path } from "../api/client.js";
import { may } from "../api/session.js";
import { analysesView } from "../model/analyses.js";
import { aliasBadges } from "../model/comparison.js";
import { overview } from "../model/overview.js";
import { scoreView } from "../model/score.js";
import { datasetOf, trainingJobOf } from "../model/sources.js";
import { thresholdView } from "../model/threshold.js";
import { specTitle } from "../model/tree.js";
import { tryView } from "../model/try.js";
import { monitoringView } from "../monitor/view.js";
import { versionsView } from "../rollout/view.js";
import { facts, heading, tabs, warnings } from "../ui/blocks.js";
import { button } from "../ui/controls.js";
import { confirmed } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { bytes, count, duration, modelTitle, when } from "../ui/format.js";
import { labels } from "../ui/labels.js";
import { datasetLink, go, jobLink, modelLink } from "../ui/links.js";

const EXPORTS = { joblib: "joblib", onnx: "ONNX" };
// Each is [address, title, draw, which models have it?].
const VIEWS = [
  [undefined, "Overview", overview],
  ["try", "Try a row", tryView],
  ["score", "Score a file", scoreView],
  ["threshold", "Threshold", thresholdView, (model) => model.threshold != null],
  ["analyses", "Analyses", analysesView],
  ["monitoring", "Monitoring", monitoringView],
  ["versions", "Versions", versionsView],
];

export async function modelPage({ id, view, signal }) {
  const model = await get(path`v1/models/${id}`, { signal });
  const views = VIEWS.filter(([, , , has]) => has?.(model) ?? true);
  const [, , draw] = views.find(([name]) => name === view) ?? [];
  if (!draw) throw { status: 404, message: `${modelTitle(model)} has no such page.` };
  const [dataset, job, content] = await Promise.all([
    datasetOf(model, signal),
    trainingJobOf(model, signal),
    draw(model, signal),
  ]);
  const trained = `trained in ${duration(model.fit_seconds)}`;
  return [
    heading({
      trail: [["Models", "#/models"]],
      title: modelTitle(model),
      badges: aliasBadges(model),
      about: facts(
        specTitle(model.spec),
        `predicts ${model.target} from ${count(model.features.length, "column")}`,
        dataset
          ? h("a", { href: datasetLink(dataset.id) }, dataset.name)
          : "its dataset is deleted",
        job ? h("a", { href: jobLink(job.id) }, trained) : trained,
        when(model.created_at),
        bytes(model.size_bytes),
      ),
      actions: actions(model),
    }),
    labels(path`v1/models/${model.id}`, modelTitle(model), model),
    warnings(model.warnings),
    tabs(...views.map(([name, title]) => [title, modelLink(id, name)])),
    content,
  ];
}

function actions(model) {
  const route = path`v1/models/${model.id}`;
  const exporter = ([format, title]) =>
    button("button", `Export ${title}`, () =>
      download(
        `${route}/export?format=${format}`,
        `${model.name}-${model.version}.${format}`,
        "Exported a model",
      ),
    );
  async function remove() {
    const consequence = "It stops serving, and is gone for good.";
    if (!(await confirmed(`Delete ${modelTitle(model)}?`, consequence, "Delete")))
      return;
    await call("DELETE", route, { action: "Deleted a model" });
    go("#/models");
  }
  return [
    may("write") && button("button.danger", "Delete", remove),
    Object.entries(EXPORTS).map(exporter),
  ];
}
