"""Metrics of class probabilities and labels, as scikit-learn defines them.

A row of a class that the model lacks counts as one wrong answer. It never adds a class
to a macro average, where one row would weigh as much as thousands.
"""

from collections.abc import Sequence

import numpy as np

from app.ml.arrays import Floats, Floats2D
from app.ml.kernels.combining import SMALLEST_PROBABILITY
from app.ml.metrics.base import BlendLoss, Metric, ThresholdMetric
from app.ml.metrics.scored import Resamples, Scored


class LogLoss(Metric):
    name = "log_loss"
    task = "classification"

    def compute(self, resamples: Resamples) -> Floats:
        scored = resamples.scored
        return resamples.mean(-np.log(_true_class_probability(scored, scored.outputs)))

    def blend_loss(self, outputs: Sequence[Floats2D], truth: Scored) -> BlendLoss:
        shares = truth.weights / truth.weights.sum()
        terms = np.array([_true_class_probability(truth, each) for each in outputs])
        return terms, lambda blends: -np.log(blends) @ shares


class Brier(Metric):
    """The squared errors of all classes' probabilities, halved if there are two."""

    name = "brier"
    task = "classification"

    def compute(self, resamples: Resamples) -> Floats:
        scored = resamples.scored
        classes = scored.outputs.shape[1]
        squares = np.square(_probability_errors(scored, scored.outputs)).sum(axis=1)
        squares += scored.labels == classes  # The true class was given 0, and not 1.
        return resamples.mean(squares / 2 if classes == 2 else squares)

    def blend_loss(self, outputs: Sequence[Floats2D], truth: Scored) -> BlendLoss:
        shares = np.repeat(truth.weights / truth.weights.sum(), outputs[0].shape[1])
        terms = np.array([_probability_errors(truth, each).ravel() for each in outputs])
        return terms, lambda blends: np.square(blends) @ shares


class _RankOrCount(Metric):
    task = "classification"
    greater_is_better = True
    is_smooth = False

    @property
    def surrogate(self) -> Metric:
        return LogLoss()


class Accuracy(_RankOrCount, ThresholdMetric):
    name = "accuracy"

    def compute(self, resamples: Resamples) -> Floats:
        scored = resamples.scored
        return resamples.mean((scored.chosen == scored.labels) * 1.0)

    def by_threshold(self, true_positives: Floats, false_positives: Floats) -> Floats:
        return true_positives - false_positives


class BalancedAccuracy(_RankOrCount, ThresholdMetric):
    name = "balanced_accuracy"

    def compute(self, resamples: Resamples) -> Floats:
        totals, scored = resamples.class_totals, resamples.scored
        known = resamples.mean((scored.labels < len(totals.actual)).astype(float))
        return known * _macro_average(totals.correct / totals.actual)

    def by_threshold(self, true_positives: Floats, false_positives: Floats) -> Floats:
        recall: Floats = true_positives / true_positives[0]
        return recall - false_positives / float(false_positives[0])


class F1(_RankOrCount, ThresholdMetric):
    """Of the positive class or, with more than two, the macro average."""

    name = "f1"

    def compute(self, resamples: Resamples) -> Floats:
        totals, positive = resamples.class_totals, resamples.scored.positive
        by_class = 2 * totals.correct / (totals.actual + totals.predicted)
        return _macro_average(by_class if positive is None else by_class[[positive]])

    def by_threshold(self, true_positives: Floats, false_positives: Floats) -> Floats:
        predicted = true_positives + false_positives
        return true_positives / (predicted + float(true_positives[0]))


class RocAuc(_RankOrCount):
    """Of the positive class or, with more than two, the one-vs-rest macro average."""

    name = "roc_auc"

    def compute(self, resamples: Resamples) -> Floats:
        return _macro_average(resamples.areas.roc_auc)


class AveragePrecision(_RankOrCount):
    """Of the positive class or, with more than two, the one-vs-rest macro average."""

    name = "average_precision"

    def compute(self, resamples: Resamples) -> Floats:
        return _macro_average(resamples.areas.average_precision)


def _probability_errors(truth: Scored, outputs: Floats2D) -> Floats2D:
    """Probabilities less the one-hot truth, (rows, classes)."""
    errors: Floats2D = outputs - (truth.labels[:, None] == np.arange(outputs.shape[1]))
    return errors


def _true_class_probability(truth: Scored, outputs: Floats2D) -> Floats:
    """For a class that the model lacks it is 1 / rows, which bounds its log loss."""
    labels, (rows, classes) = truth.labels, outputs.shape
    given: Floats = outputs[np.arange(rows), np.minimum(labels, classes - 1)]
    given[labels == classes] = 1 / max(rows, 2)
    return given.clip(SMALLEST_PROBABILITY, 1)


def _macro_average(by_class: Floats2D) -> Floats:
    """The mean over the classes for which the value is defined."""
    mean: Floats = np.nansum(by_class, axis=0) / (~np.isnan(by_class)).sum(axis=0)
    return mean
