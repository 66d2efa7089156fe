"""The charts of held-out predictions: confusion, ROC, calibration and residuals."""

import numpy as np
from numpy.typing import NDArray

from app.ml.arrays import Floats, Ints
from app.ml.inspection.report_schema import (
    CalibrationCurve,
    ConfusionMatrix,
    Residuals,
    RocCurve,
)
from app.ml.plan.diagnostics import HeldOut
from app.ml.plan.model import Model
from app.spec.values import Label

_MOST_MATRIX_CLASSES = 50
_MOST_ROC_CURVES = 20
_MOST_ROC_POINTS = 101
_CALIBRATION_BINS = 10
_MOST_RESIDUAL_POINTS = 1000
_RESIDUAL_BINS = 40


def confusion_matrix(model: Model, held_out: HeldOut) -> ConfusionMatrix:
    assert model.classes is not None
    assert held_out.chosen is not None
    labels, count = held_out.targets.astype(np.int64), len(model.classes)
    cells = np.bincount(labels * count + held_out.chosen, minlength=count**2)
    shown = _commonest(labels, count, _MOST_MATRIX_CLASSES)
    return ConfusionMatrix(
        labels=[model.classes[k] for k in shown],
        counts=cells.reshape(count, count)[np.ix_(shown, shown)].tolist(),
    )


def roc_curves(model: Model, held_out: HeldOut) -> list[RocCurve]:
    """The positive class's curve, or one for each of the commonest classes."""
    assert model.classes is not None
    labels = held_out.targets.astype(np.int64)
    shown = _commonest(labels, len(model.classes), _MOST_ROC_CURVES).tolist()
    return [
        _roc_curve(model.classes[k], labels == k, held_out.outputs[:, k])
        for k in (shown if model.positive is None else [model.positive])
        if 0 < np.count_nonzero(labels == k) < len(labels)
    ]


def calibration_curve(model: Model, held_out: HeldOut) -> CalibrationCurve:
    rows = np.arange(len(held_out.targets))
    label = held_out.outputs.argmax(1) if model.positive is None else model.positive
    stated, right = held_out.outputs[rows, label], held_out.targets == label
    bins = np.searchsorted(np.linspace(0, 1, _CALIBRATION_BINS + 1)[1:-1], stated)
    _, bins, counts = np.unique(bins, return_inverse=True, return_counts=True)
    return CalibrationCurve(
        label=model.positive_class,
        predicted=(np.bincount(bins, stated) / counts).tolist(),
        observed=(np.bincount(bins, right) / counts).tolist(),
        counts=counts.tolist(),
    )


def residuals(held_out: HeldOut) -> Residuals:
    predicted = held_out.outputs[:, 0]
    errors = held_out.targets - predicted
    shown = np.random.default_rng(0).permutation(len(errors))[:_MOST_RESIDUAL_POINTS]
    # Residuals that are all but equal leave no room for bins between them.
    reach = np.abs(errors).max() * 1e-9
    span = (errors.min() - reach, errors.max() + reach)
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
    label: Label, is_positive: NDArray[np.bool_], scores: Floats
) -> RocCurve:
    levels, level = np.unique(-scores, return_inverse=True)
    hits, alarms = (
        np.append(0, np.bincount(level, side).cumsum()) / side.sum()
        for side in (is_positive, ~is_positive)
    )
    # Points at even steps along the curve keep its shape, the steep start included.
    steps = np.linspace(0, 2, _MOST_ROC_POINTS)
    shown = np.unique(np.searchsorted(hits + alarms, steps))
    return RocCurve(
        label=label,
        auc=float(np.trapezoid(hits, alarms)),
        false_positive_rate=alarms[shown].tolist(),
        true_positive_rate=hits[shown].tolist(),
        thresholds=[None, *(-levels[shown[1:] - 1]).tolist()],
    )
