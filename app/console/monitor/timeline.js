// A monitor's figures, period by period.

import { plot } from "../charts/plot.js";
import { metricTitle } from "../model/metrics.js";
import { card } from "../ui/blocks.js";
import { field, select } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { among, asChoices, picker } from "../ui/picker.js";
import { measured } from "./accuracy.js";
import { worstFirst } from "./drift.js";

const DRIFT_LIMIT = 0.1;
const COLUMNS_AT_FIRST = 3;
const MINUTE_MS = 60_000;
export const DAY_MS = 1440 * MINUTE_MS;
export const STEP_MS = {
  minute: MINUTE_MS,
  hour: 60 * MINUTE_MS,
  day: DAY_MS,
  week: 7 * DAY_MS,
  month: 31 * DAY_MS,
};

export function timelineCards(model, monitor) {
  const axis = timeAxis(monitor);
  return [
    rowsCard(monitor, axis),
    monitor.metrics && metricCard(model, monitor, axis),
    driftCard(monitor, axis),
  ];
}

// Plotly shows a time as it is written, which here is in UTC like the periods.
function timeAxis({ periods, step }) {
  const margin = (period, steps) =>
    new Date(Date.parse(period.start) + steps * STEP_MS[step]).toISOString();
  const range = [margin(periods[0], -1), margin(periods.at(-1), 1)];
  const isShort = STEP_MS[step] < DAY_MS;
  return {
    title: "Time, in UTC",
    type: "date",
    range,
    hoverformat: isShort ? "%b %-d, %H:%M" : "%b %-d, %Y",
    // Ticks between periods would show hours on a chart of days.
    ...(Date.parse(range[1]) - Date.parse(range[0]) <= 5 * STEP_MS[step] && {
      tick0: periods[0].start,
      dtick: step === "month" ? "M1" : STEP_MS[step],
    }),
  };
}

const series = (periods, name, of) => ({
  name,
  x: periods.map(({ start }) => start),
  y: periods.map(of),
  mode: "lines+markers",
});

const level = ({ range }, value) => ({ guide: true, x: range, y: [value, value] });

function rowsCard({ periods, step }, x) {
  const title = `Rows by ${step}`;
  const rows = series(periods, "", (period) => period.rows);
  const traces = [{ ...rows, type: "bar", width: 0.8 * STEP_MS[step] }];
  const y = { title: "Rows", hoverformat: ",d" };
  return card(title, "By every protocol and batch job.", plot(title, { traces, x, y }));
}

/** A card whose chart is drawn again when `control` changes. */
function chosenChart(title, about, label, control, figure) {
  const place = h("div");
  control.onchange = () => fill(place, plot(title, figure(control.chosen)));
  control.onchange();
  return card(title, about, field(label, control), place);
}

function driftCard({ periods, columns, step }, x) {
  const choices = asChoices(worstFirst(columns).map(({ name }) => name));
  const initial = choices.slice(0, COLUMNS_AT_FIRST);
  const column = (name) =>
    series(periods, name, (p) => p.columns.find((c) => c.name === name)?.drift);
  return chosenChart(
    `Drift by ${step}`,
    "Above the dashed line, a change matters.",
    "Columns",
    picker(among(choices), { multiple: true, initial, placeholder: "Add a column" }),
    (names) => ({
      traces: [
        series(periods, "Prediction", ({ prediction }) => prediction.drift),
        ...names.map(column),
        level(x, DRIFT_LIMIT),
      ],
      x,
      y: { title: "Drift", rangemode: "tozero" },
    }),
  );
}

function metricCard(model, { periods, metrics, step }, x) {
  const judged = periods.filter((period) => period.metrics);
  function figure(name) {
    const reach = (end) =>
      judged.map(({ metrics: { [name]: e } }) =>
        Math.abs((e[end] ?? e.value) - e.value),
      );
    const live = {
      ...series(judged, "", (period) => period.metrics[name].value),
      error_y: {
        array: reach("high"),
        arrayminus: reach("low"),
        thickness: 1,
        width: 0,
      },
    };
    const reported = model.metrics?.[name]?.value;
    const traces = reported == null ? [live] : [live, level(x, reported)];
    return { traces, x, y: { title: metricTitle(name) } };
  }
  const choices = measured(metrics).map((name) => [name, metricTitle(name)]);
  return chosenChart(
    `Live metric by ${step}`,
    [
      "By the time of the prediction.",
      model.metrics && " The dashed line is what validation reported.",
    ],
    "Metric",
    select(choices, model.options.metric),
    figure,
  );
}
