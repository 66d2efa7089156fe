// A model's live traffic: how much there was, how it drifted, and how right it was.

import { get, path } from "../api/client.js";
import { may } from "../api/session.js";
import { emptyState, failure, warnings } from "../ui/blocks.js";
import { button } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { number } from "../ui/format.js";
import { modelLink } from "../ui/links.js";
import { accuracyCard, othersCard } from "./accuracy.js";
import { driftCard } from "./drift.js";
import { keepingCard } from "./keeping.js";
import { outcomesCard } from "./outcomes.js";
import { retrainingCard } from "./retraining.js";
import { timelineCards } from "./timeline.js";
import { windowFields } from "./window.js";

const ALERTS = {
  drifting: "The latest rows have drifted from those that it was trained on.",
  degraded: "On the latest outcomes it does clearly worse than in validation.",
};

export async function monitoringView(model, signal) {
  const { fields, read } = windowFields();
  const results = h("div.stack.figures");
  const load = async () =>
    get(`${path`v1/models/${model.id}/monitor`}?${read()}`, { signal });
  let latest;

  async function refresh() {
    const request = load().then((monitor) => figures(model, monitor), failure);
    latest = request;
    results.ariaBusy = "true";
    const content = await request;
    if (latest === request) fill(results, content).ariaBusy = null;
  }

  const monitor = await load();
  let outcomes = outcomesCard(model, monitor.settings, refresh);
  function onSaved(settings) {
    const old = outcomes;
    outcomes = outcomesCard(model, settings, refresh);
    old.replaceWith(outcomes);
    return refresh();
  }
  return [
    h(
      "div.row.window",
      { onchange: refresh },
      fields,
      button("button", "Refresh", refresh),
    ),
    fill(results, figures(model, monitor)),
    keepingCard(model, monitor.settings, onSaved),
    may("write") && h("div.charts", outcomes, retrainingCard(model, signal)),
  ];
}

function figures(model, monitor) {
  const alerts = Object.entries(ALERTS)
    .filter(([name]) => monitor[name])
    .map(([, message]) => ({ message }));
  return [
    warnings([...alerts, ...monitor.warnings]),
    monitor.periods.length > 0 ? traffic(model, monitor) : silence(model),
    monitor.versions.length > 0 && othersCard(model, monitor),
  ];
}

function traffic(model, monitor) {
  const { rows, columns, prediction, outcomes } = monitor;
  const drifted = columns.filter((column) => column.drifted).length;
  const tiles = [
    ["Rows served", number(rows)],
    ["Drifted columns", `${number(drifted)} of ${number(columns.length)}`],
    ["Prediction", prediction.drifted ? "Drifted" : "Steady"],
    ["Outcomes", number(outcomes)],
  ];
  const tile = ([title, text]) =>
    h("div.card", h("dt", title), h("dd", h("strong", text)));
  return [
    h("dl.tiles", tiles.map(tile)),
    h("div.split", driftCard(monitor), accuracyCard(model, monitor)),
    h("div.charts.timeline", timelineCards(model, monitor)),
  ];
}

const silence = ({ id }) =>
  emptyState(
    "clock",
    "No predictions in this time",
    "Every row that this version scores is counted within seconds, with nothing to set up.",
    h("a.button", { href: modelLink(id, "try") }, "Try a row"),
  );
