"""The charts of held-out predictions: confusion, curves, calibration and residuals.

Rows count by their weights, as they do in the metrics.
"""

from collections.abc import Sequence

import numpy as np

from app.ml.arrays import Floats, Ints
from app.ml.inspection.report_schema import (
    CalibrationCurve,
    ConfusionMatrix,
    HeldOutCharts,
    PrecisionRecallCurve,
    Residuals,
    RocCurve,
)
from app.ml.metrics.operating_points import OperatingPoints
from app.ml.plan.diagnostics import HeldOut
from app.spec.values import Label

_MOST_MATRIX_CLASSES = 50
_MOST_CURVES = 20
_MOST_CURVE_POINTS = 101
_CALIBRATION_BINS = 10
# Where a crowded lowest bin is divided: more finely towards its top, where events are.
_LOW_QUANTILES = (0.25, 0.5, 0.75, 0.9, 0.97)
_FEWEST_LOW_BIN_ROWS = 30
_MOST_RESIDUAL_POINTS = 1000
_RESIDUAL_BINS = 40


def held_out_charts(
    held_out: HeldOut, classes: Sequence[Label] | None, positive: int | None
) -> HeldOutCharts:
    if held_out.charts is not None:
        return HeldOutCharts.model_validate_json(held_out.charts)
    rows = len(held_out.targets)
    if classes is None:
        return HeldOutCharts(out_of_sample_rows=rows, residuals=_residuals(held_out))
    weights = np.ones(rows) if held_out.weights is None else held_out.weights
    labels = held_out.targets.astype(np.int64)
    shown = _commonest(labels, len(classes), _MOST_CURVES).tolist()
    curves = [
        (classes[k], OperatingPoints.of(held_out.outputs[:, k], labels == k, weights))
        for k in (shown if positive is None else [positive])
        if 0 < np.count_nonzero(labels == k) < rows
    ]
    return HeldOutCharts(
        out_of_sample_rows=rows,
        confusion_matrix=_confusion_matrix(held_out, classes),
        roc=[_roc_curve(*each) for each in curves],
        precision_recall=[_precision_recall_curve(*each) for each in curves],
        calibration=_calibration_curve(held_out, weights, classes, positive),
    )


def _confusion_matrix(held_out: HeldOut, classes: Sequence[Label]) -> ConfusionMatrix:
    assert held_out.chosen is not None
    labels, count = held_out.targets.astype(np.int64), len(classes)
    cells = np.bincount(labels * count + held_out.chosen, held_out.weights, count**2)
    shown = _commonest(labels, count, _MOST_MATRIX_CLASSES)
    return ConfusionMatrix(
        labels=[classes[k] for k in shown],
        counts=cells.reshape(count, count)[np.ix_(shown, shown)].tolist(),
    )


def _calibration_curve(
    held_out: HeldOut, weights: Floats, classes: Sequence[Label], positive: int | None
) -> CalibrationCurve:
    rows = np.arange(len(held_out.targets))
    label = held_out.outputs.argmax(1) if positive is None else positive
    stated, right = held_out.outputs[rows, label], held_out.targets == label
    bins = np.searchsorted(_calibration_edges(stated), stated)
    counts = np.bincount(bins)
    used = counts > 0
    totals = np.bincount(bins, weights)[used]
    return CalibrationCurve(
        label=None if positive is None else classes[positive],
        predicted=(np.bincount(bins, stated * weights)[used] / totals).tolist(),
        observed=(np.bincount(bins, right * weights)[used] / totals).tolist(),
        counts=counts[used].tolist(),
    )


def _calibration_edges(stated: Floats) -> Floats:
    """The upper edge of every bin but the last.

    Bins of equal width alone would put nearly all rows of a rare event in one, and
    bins of equal count alone would put all of its high scores in one.
    """
    edges = np.linspace(0, 1, _CALIBRATION_BINS + 1)[1:-1]
    low = np.sort(stated[stated <= edges[0]])
    if len(low) <= len(stated) * 2 / 3:
        return edges
    cuts, taken = [], 0
    for cut in np.quantile(low, _LOW_QUANTILES, method="lower"):
        below = int(np.searchsorted(low, cut, side="right"))
        if min(below - taken, len(low) - below) >= _FEWEST_LOW_BIN_ROWS:
            cuts.append(cut)
            taken = below
    return np.append(cuts, edges)


def _residuals(held_out: HeldOut) -> Residuals:
    predicted = held_out.outputs[:, 0]
    errors = held_out.targets - predicted
    shown = np.random.default_rng(0).permutation(len(errors))[:_MOST_RESIDUAL_POINTS]
    # Residuals that are all but equal leave no room for bins between them.
    margin = np.abs(errors).max() * 1e-9
    span = (errors.min() - margin, errors.max() + margin)
    counts, edges = np.histogram(errors, _RESIDUAL_BINS, span)
    return Residuals(
        predicted=predicted[shown].tolist(),
        residuals=errors[shown].tolist(),
        bin_edges=edges.tolist(),
        bin_counts=counts.tolist(),
    )


def _commonest(labels: Ints, classes: int, most: int) -> Ints:
    counts = np.bincount(labels, minlength=classes)
    return np.sort(np.argsort(-counts, kind="stable")[:most])


def _roc_curve(label: Label, points: OperatingPoints) -> RocCurve:
    true_rates, false_rates = (
        np.append(0, each) / each[-1]
        for each in (points.true_positives, points.false_positives)
    )
    # Points at even steps along the curve keep its shape, the steep start included.
    steps = np.linspace(0, 2, _MOST_CURVE_POINTS)
    shown = np.unique(np.searchsorted(true_rates + false_rates, steps))
    return RocCurve(
        label=label,
        auc=float(np.trapezoid(true_rates, false_rates)),
        false_positive_rate=false_rates[shown].tolist(),
        true_positive_rate=true_rates[shown].tolist(),
        thresholds=[None, *points.scores[shown[1:] - 1].tolist()],
    )


def _precision_recall_curve(
    label: Label, points: OperatingPoints
) -> PrecisionRecallCurve:
    precision, recall = points.precision, points.recall
    # Even steps along the curve, so that a drop at one recall is drawn too.
    length = recall + np.abs(np.diff(precision, prepend=precision[0])).cumsum()
    steps = np.linspace(length[0], length[-1], _MOST_CURVE_POINTS)
    shown = np.union1d(np.searchsorted(length, steps[:-1]), [len(length) - 1])
    return PrecisionRecallCurve(
        label=label,
        average_precision=float(np.diff(recall, prepend=0) @ precision),
        prevalence=precision[-1],
        precision=precision[shown].tolist(),
        recall=recall[shown].tolist(),
        thresholds=points.scores[shown].tolist(),
    )
