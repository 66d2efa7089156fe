// A model's report, as one card for each chart that it has.

import { bars } from "../charts/bars.js";
import { byClass } from "../charts/classes.js";
import { confusionMatrix, isCrowded } from "../charts/confusion.js";
import { plot } from "../charts/plot.js";
import { card } from "../ui/blocks.js";
import { count, number, percent, score } from "../ui/format.js";
import { table } from "../ui/table.js";
import { metricTitle } from "./metrics.js";
import { searchCard } from "./search.js";
import { specTitle } from "./tree.js";

const DIAGONAL = { guide: true, x: [0, 1], y: [0, 1] };
const SHARE = { range: [-0.02, 1.02] };
const SMALL_SHARES = [0, 0.001, 0.01, 0.1, 0.3, 0.6, 1];

const MOST_LISTED = 200; // The report has no more members or importances.

export const reportCards = (report, { classes }) =>
  [
    ...report.error_curves.map(errorCurve),
    report.importances.length > 0 && importances(report),
    report.calibration && calibration(report.calibration),
    report.confusion_matrix && confusion(report, classes),
    report.roc.length > 0 && classCurves(report, classes),
    report.residuals && residuals(report.residuals),
    report.residuals && histogram(report.residuals),
    report.members.length > 1 && members(report),
    report.search && searchCard(report.search),
  ]
    .flat()
    .filter(Boolean);

const chart = (title, about, figure) => card(title, about, plot(title, figure));

const capped = (items, which) =>
  items.length === MOST_LISTED && ` Only the ${which} ${MOST_LISTED} are listed.`;

function errorCurve({ metric, sizes, training, out_of_sample }) {
  const series = [
    ["Held-out rows", out_of_sample],
    ["Training rows", training],
  ];
  const mode = sizes.length < 12 ? "lines+markers" : "lines";
  return chart(
    `${metricTitle(metric)} by size`,
    "Where held-out rows stop gaining, more members do not help.",
    {
      traces: series
        .filter(([, y]) => y)
        .map(([name, y]) => ({ name, x: sizes, y, mode })),
      x: { title: "Members", dtick: sizes.at(-1) < 8 ? 1 : undefined },
      y: { title: metricTitle(metric), rangemode: "tozero" },
    },
  );
}

function importances(report) {
  const items = report.importances.map(({ column, importance }) => ({
    label: column,
    value: importance,
  }));
  const about = "Each column's share in moving the predictions.";
  return card(
    "Importance",
    [about, capped(items, "largest")],
    bars("Importance", items, percent),
  );
}

function confusion({ confusion_matrix: matrix, out_of_sample_rows: rows }, classes) {
  const shown = matrix.labels.length;
  const part =
    shown < classes.length &&
    ` Only the ${shown} commonest of ${classes.length} classes are here: rows that are of another, or were called one, are left out.`;
  const about = `True class down, predicted across, on ${count(rows, "held-out row")}.`;
  const element = card("Confusion matrix", [about, part], confusionMatrix(matrix));
  if (!isCrowded(matrix)) return element;
  element.classList.add("whole");
  return [mistakes(matrix, part && `, among the ${shown} commonest classes`), element];
}

function mistakes({ labels, counts }, among) {
  const cells = (row, truth) => row.map((value, guess) => ({ truth, guess, value }));
  const items = counts
    .flatMap(cells)
    .filter(({ truth, guess, value }) => truth !== guess && value > 0)
    .sort((a, b) => b.value - a.value)
    .map(({ truth, guess, value }) => ({
      label: `${labels[truth]} → ${labels[guess]}`,
      value,
    }));
  const title = "Commonest mistakes";
  const about = ["Held-out rows, by true and predicted class", among, "."];
  return items.length > 0 && card(title, about, bars(title, items, number));
}

function classCurves({ roc: rocs, precision_recall: precisions }, classes) {
  const draw = (places) => [
    roc(places.map((k) => rocs[k])),
    precisionRecall(places.map((k) => precisions[k])),
  ];
  const quality = (k) => precisions[k].average_precision;
  return byClass(
    rocs.map(({ label }) => label),
    draw,
    {
      first: [...rocs.keys()].sort((a, b) => quality(a) - quality(b)),
      why: "with the lowest average precision",
      total: classes.length,
    },
  );
}

function roc(curves) {
  const curve = ({ label, auc, false_positive_rate: x, true_positive_rate: y }) => ({
    name: `AUC ${score(auc)}: ${label}`,
    x,
    y,
  });
  return chart("ROC", "What each threshold catches, and at what cost.", {
    traces: [...curves.map(curve), DIAGONAL],
    x: { title: "False positive rate", ...SHARE },
    y: { title: "True positive rate", ...SHARE },
  });
}

function precisionRecall(curves) {
  const trace = ({ label, average_precision, recall, precision, thresholds }) => ({
    name: `AP ${score(average_precision)}: ${label}`,
    x: recall,
    y: precision,
    text: thresholds.map((threshold) => `Threshold ${number(threshold)}`),
    hoverinfo: "x+y+text+name",
  });
  const [{ prevalence }] = curves;
  const guess = { guide: true, x: [0, 1], y: [prevalence, prevalence] };
  const about = "How often each threshold is right, against how much it catches.";
  return chart("Precision and recall", about, {
    traces: [...curves.map(trace), ...(curves.length === 1 ? [guess] : [])],
    x: { title: "Recall", ...SHARE },
    y: { title: "Precision", ...SHARE },
  });
}

function calibration({ label, predicted, observed, counts }) {
  // A rare event's bins would crowd into the corner. A cube root spreads them out as
  // a logarithm would, and still has a place for 0.
  const crowded = predicted.filter((share) => share < 0.1).length > 1;
  const place = (shares) => (crowded ? shares.map(Math.cbrt) : shares);
  const ticks = crowded && {
    tickvals: place(SMALL_SHARES),
    ticktext: SMALL_SHARES.map(String),
  };
  const text = counts.map(
    (n, i) =>
      `${count(n, "row")}: predicted ${number(predicted[i])}, observed ${number(observed[i])}`,
  );
  const points = {
    x: place(predicted),
    y: place(observed),
    text,
    mode: "lines+markers",
    hoverinfo: "text",
  };
  const about = `On the diagonal, the probabilities of ${label ?? "the likeliest class"} hold true.`;
  return chart("Calibration", about, {
    traces: [points, DIAGONAL],
    x: { title: "Predicted probability", ...SHARE, ...ticks },
    y: { title: "Observed share", ...SHARE, ...ticks },
  });
}

function residuals({ predicted, residuals }) {
  const points = {
    x: predicted,
    y: residuals,
    mode: "markers",
    marker: { size: 5, opacity: 0.55 },
  };
  const zero = {
    guide: true,
    x: [Math.min(...predicted), Math.max(...predicted)],
    y: [0, 0],
  };
  return chart("Residuals", "The truth less the prediction, on held-out rows.", {
    traces: [points, zero],
    x: { title: "Prediction" },
    y: { title: "Residual" },
  });
}

function histogram({ bin_edges, bin_counts }) {
  const middles = bin_counts.map((_, i) => (bin_edges[i] + bin_edges[i + 1]) / 2);
  return chart("Spread of residuals", "Narrow and centred on zero is good.", {
    traces: [{ type: "bar", x: middles, y: bin_counts }],
    x: { title: "Residual" },
    y: { title: "Rows" },
    layout: { bargap: 0.08 },
  });
}

function members({ members, error_metric: metric }) {
  const figure = (title, name, write) => ({
    title,
    style: "numeric",
    cell: (member) => write(member[name]),
    sortBy: (member) => member[name],
  });
  const columns = [
    {
      title: "Member",
      cell: (m) => `${m.position + 1}. ${specTitle(m)}`,
      sortBy: (m) => m.position,
    },
    { ...figure("Weight", "weight", percent), descending: true },
    figure("Training", "training_error", score),
    figure("Held-out", "out_of_sample_error", score),
  ];
  const about = `Each one's weight, and its own ${metric === "rmse" ? "RMSE" : metricTitle(metric).toLowerCase()}.`;
  const note = [about, capped(members, "first")];
  const element = card("Members", note, table("Members", columns, members));
  element.classList.add("lone");
  return element;
}
