"""The charts of held-out predictions: confusion, ROC, calibration and residuals.

Rows count by their weights, as they do in the metrics.
"""

from collections.abc import Sequence

import numpy as np

from app.ml.arrays import Bools, Floats, Ints
from app.ml.inspection.report_schema import (
    CalibrationCurve,
    ConfusionMatrix,
    HeldOutCharts,
    Residuals,
    RocCurve,
)
from app.ml.plan.diagnostics import HeldOut
from app.spec.values import Label

_MOST_MATRIX_CLASSES = 50
_MOST_ROC_CURVES = 20
_MOST_ROC_POINTS = 101
_CALIBRATION_BINS = 10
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
    shown = _commonest(labels, len(classes), _MOST_ROC_CURVES).tolist()
    return HeldOutCharts(
        out_of_sample_rows=rows,
        confusion_matrix=_confusion_matrix(held_out, classes),
        roc=[
            _roc_curve(classes[k], labels == k, held_out.outputs[:, k], weights)
            for k in (shown if positive is None else [positive])
            if 0 < np.count_nonzero(labels == k) < rows
        ],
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
    bins = np.searchsorted(np.linspace(0, 1, _CALIBRATION_BINS + 1)[1:-1], stated)
    counts = np.bincount(bins)
    used = counts > 0
    totals = np.bincount(bins, weights)[used]
    return CalibrationCurve(
        label=None if positive is None else classes[positive],
        predicted=(np.bincount(bins, stated * weights)[used] / totals).tolist(),
        observed=(np.bincount(bins, right * weights)[used] / totals).tolist(),
        counts=counts[used].tolist(),
    )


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


def _roc_curve(
    label: Label, is_positive: Bools, scores: Floats, weights: Floats
) -> RocCurve:
    levels, level = np.unique(-scores, return_inverse=True)
    sums = (
        np.bincount(level, weights * s).cumsum() for s in (is_positive, ~is_positive)
    )
    true_rates, false_rates = (np.append(0, each) / each[-1] for each in sums)
    # Points at even steps along the curve keep its shape, the steep start included.
    steps = np.linspace(0, 2, _MOST_ROC_POINTS)
    shown = np.unique(np.searchsorted(true_rates + false_rates, steps))
    return RocCurve(
        label=label,
        auc=float(np.trapezoid(true_rates, false_rates)),
        false_positive_rate=false_rates[shown].tolist(),
        true_positive_rate=true_rates[shown].tolist(),
        thresholds=[None, *(-levels[shown[1:] - 1]).tolist()],
    )
