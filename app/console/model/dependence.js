// Partial dependence: a chart for each column.

import { byClass } from "../charts/classes.js";
import { plain, plot } from "../charts/plot.js";
import { card } from "../ui/blocks.js";
import { h } from "../ui/dom.js";
import { count } from "../ui/format.js";
import { modelOf } from "./sources.js";

const DEFAULT_RESOLUTION = 20;
const ISO_TIME = /^\d{4}-\d\d-\d\d(T[\d:.]+)?$/;
const MOST_TICKS = 8;

export async function dependenceCharts({ curves, classes }, job, signal) {
  const model = await modelOf(job, signal);
  const options = {
    codes: model?.codes ?? [],
    resolution: job.request?.grid_resolution ?? DEFAULT_RESOLUTION,
  };
  const draw = (places) =>
    curves.map((curve) => chart(curve, classes, places, options));
  // Of two classes, one's line only mirrors the other's.
  if (!classes || model?.positive_class != null)
    return h("div.charts", draw([classes?.indexOf(model.positive_class) ?? 0]));
  const moves = classes.map((_, k) => Math.max(...curves.map((c) => swing(c, k))));
  const first = [...classes.keys()].sort((a, b) => moves[b] - moves[a]);
  return h("div.charts", byClass(classes, draw, { first, why: "that move most" }));
}

function swing({ means }, place) {
  const line = means.map((mean) => mean[place]);
  return Math.max(...line) - Math.min(...line);
}

function chart({ column, values, means }, classes, places, { codes, resolution }) {
  const { x, axis, mode } = scale(values, codes.includes(column));
  const traces = places.map((k) => ({
    name: classes ? String(classes[k]) : "",
    x,
    y: means.map((mean) => mean[k]),
    mode,
  }));
  const y = { title: classes ? "Mean probability" : "Mean prediction" };
  const cut = mode === "markers" && values.length === resolution;
  return card(
    column,
    cut && `Its commonest ${count(resolution, "value")}.`,
    plot(column, { traces, x: { title: column, ...axis }, y }),
  );
}

function scale(values, areCodes) {
  const line = {
    x: values,
    mode: values.length > MOST_TICKS ? "lines" : "lines+markers",
  };
  const ascending = values.every((value, i) => i === 0 || value > values[i - 1]);
  if (ascending && values.every((value) => ISO_TIME.test(value)))
    return { ...line, axis: { type: "date" } };
  if (!areCodes && values.every((value) => typeof value === "number")) {
    // Years and counts have no halves.
    const few =
      values.every(Number.isInteger) && values.at(-1) - values[0] < MOST_TICKS;
    return { ...line, axis: few && { dtick: 1 } };
  }
  // Other values go by their places, so that Plotly neither parses nor merges them.
  const x = [...values.keys()];
  return { x, mode: "markers", axis: { tickvals: x, ticktext: values.map(plain) } };
}
