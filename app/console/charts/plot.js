// Draws Plotly charts in the console's colours. Plotly is fetched when first needed.

import { later } from "../ui/blocks.js";
import { h } from "../ui/dom.js";

export const SERIES = 6; // How many lines get a colour of their own.
const DASHES = ["solid", "dot", "dashdot", "longdash"];
const LONGEST_LABEL = 28;
const CONFIG = { displayModeBar: false, responsive: true, typesetMath: false };
const drawn = new Map(); // How to draw each chart again, by its element.

/** Plotly reads every label as HTML, so a user's text must pass through this. */
export function plain(value) {
  const letters = [...String(value)];
  const short =
    letters.length > LONGEST_LABEL
      ? [...letters.slice(0, LONGEST_LABEL - 1), "…"]
      : letters;
  return short.join("").replace(/[&<>]/g, (mark) => `&#${mark.codePointAt(0)};`);
}

/**
 * `x` and `y` are Plotly axes whose `title` is plain text, as is each trace's `name`.
 * A trace with `guide` is a reference line.
 */
export function plot(label, { traces, x, y, layout }) {
  const element = h("div.plot", { role: "img", "aria-label": label });
  const draw = () =>
    Plotly.react(
      element,
      styled(traces),
      { ...frame(x, y, traces), ...layout },
      CONFIG,
    );
  // Plotly measures the element, so it draws once that has a place on the page.
  const placed = new ResizeObserver(() => {
    if (!element.isConnected) return;
    placed.disconnect();
    forgetRemoved();
    drawn.set(element, draw);
    draw();
  });
  placed.observe(element);
  const legend = { "--entries": traces.filter(({ name }) => name).length };
  const loaded = import("../plotly.min.js").then(() => element);
  return h("div.plot-place", legend, later(loaded));
}

function forgetRemoved() {
  for (const element of drawn.keys()) {
    if (element.isConnected) continue;
    Plotly.purge(element);
    drawn.delete(element);
  }
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  forgetRemoved();
  for (const draw of drawn.values()) draw();
});

const theme = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

function styled(traces) {
  return traces.map(({ guide, name = "", ...trace }, index) => {
    if (guide) {
      const line = { color: theme("muted"), width: 1, dash: "dash" };
      return { ...trace, mode: "lines", line, hoverinfo: "skip", showlegend: false };
    }
    const color = theme(`series-${index % SERIES}`);
    const dash = DASHES[Math.floor(index / SERIES) % DASHES.length];
    return {
      mode: "lines",
      hoverinfo: name ? "x+y+name" : "x+y",
      ...trace,
      name: plain(name),
      line: { color, dash, width: 2 },
      marker: { color, symbol: Math.floor(index / SERIES), ...trace.marker },
    };
  });
}

function frame(x, y, traces) {
  const axis = ({ title, ...rest }) => ({
    title: { text: plain(title), standoff: 10 },
    gridcolor: theme("line"),
    zeroline: false,
    automargin: true,
    fixedrange: true,
    exponentformat: "none",
    ticklabelstandoff: 4,
    ...rest,
  });
  return {
    xaxis: axis(x),
    yaxis: axis(y),
    font: { family: theme("sans"), size: 11.5, color: theme("muted") },
    hoverlabel: {
      bgcolor: theme("surface"),
      bordercolor: theme("edge"),
      font: { family: theme("sans"), color: theme("ink") },
      namelength: -1,
    },
    showlegend: traces.some(({ name }) => name),
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    margin: { l: 8, r: 12, t: 8, b: 8 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
  };
}
