"""Predictions beside the truth, and weighted sums over bootstrap resamples of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from app.ml.arrays import Bytes2D, Floats, Floats2D, Ints
from app.ml.kernels.resampling import areas_under_curves, sum_by_key
from app.ml.metrics.decisions import choose_classes
from app.ml.task import Task


def output_count(classes: int, quantiles: tuple[float, ...]) -> int:
    """A lone quantile is the prediction itself. Several follow the prediction."""
    return 1 + len(quantiles) if len(quantiles) > 1 else max(classes, 1)


@dataclass(frozen=True, eq=False)
class Scored:
    """A model's outputs for some rows, beside their true targets."""

    # A number, or a class's index. One past the last is a class that the model lacks.
    targets: Floats
    # (rows, classes). For regression the prediction, then any several quantiles.
    outputs: Floats2D
    weights: Floats
    positive: int | None = None
    threshold: float | Floats | None = None  # one for all rows, or one for each
    groups: Ints | None = None
    tweedie_power: float | None = None
    quantiles: tuple[float, ...] = ()  # the levels of the last so many outputs

    @property
    def task(self) -> Task:
        has_classes = self.outputs.shape[1] > 1 and not self.quantiles
        return "classification" if has_classes else "regression"

    @property
    def labels(self) -> Ints:
        return self.targets.astype(np.int64)

    @property
    def chosen(self) -> Ints:
        return choose_classes(self.outputs, self.positive, self.threshold)

    def at(self, positions: Ints) -> Self:
        per_row: dict[str, Any] = {
            name: value[positions]
            for name, value in vars(self).items()
            if isinstance(value, np.ndarray)
        }
        return replace(self, **per_row)

    def with_outputs(self, outputs: Floats2D) -> Self:
        return replace(self, outputs=outputs)


class ClassTotals(NamedTuple):
    """Weights of rows, each of shape (classes, resamples)."""

    actual: Floats2D
    predicted: Floats2D
    correct: Floats2D


class Areas(NamedTuple):
    """Of a class against the rest, each of shape (classes, resamples)."""

    roc_auc: Floats2D
    average_precision: Floats2D


@dataclass(frozen=True, eq=False)
class Resamples:
    """Resample r holds row i `counts[units[i], r]` times. A unit is a row or a group.

    A metric that is written on these sums gives a plain score and an interval alike.
    """

    scored: Scored
    counts: Bytes2D
    units: Ints

    @classmethod
    def one(cls, scored: Scored) -> Self:
        """Just the rows as they are."""
        units = np.zeros(len(scored.targets), np.int64)
        return cls(scored, np.ones((1, 1), np.uint8), units)

    def sum(self, values: Floats | float) -> Floats:
        """The weighted sum of one value for each row, by resample."""
        total: Floats = self._sums(values, np.zeros(len(self.units), np.int64), 1)[0]
        return total

    def mean(self, values: Floats) -> Floats:
        return self.sum(values) / self.weight

    @cached_property
    def weight(self) -> Floats:
        return self.sum(1.0)

    @cached_property
    def class_totals(self) -> ClassTotals:
        """For the model's own classes."""
        labels, chosen = self.scored.labels, self.scored.chosen
        classes = self.scored.outputs.shape[1]
        return ClassTotals(
            self._sums(1.0, labels, classes + 1)[:classes],
            self._sums(1.0, chosen, classes),
            self._sums((chosen == labels) * 1.0, chosen, classes),
        )

    @cached_property
    def areas(self) -> Areas:
        """For the positive class or, with more than two, each class that occurs."""
        scored = self.scored
        labels, classes = scored.labels, scored.outputs.shape[1]
        positive = 1 if scored.positive is None else scored.positive
        ranked = [positive] if classes == 2 else np.unique(labels[labels < classes])
        areas = np.empty((2, len(ranked), self.counts.shape[1]))
        for place, label in enumerate(ranked):
            order = np.argsort(-scored.outputs[:, label])
            areas[:, place] = areas_under_curves(
                self.counts,
                self.units[order],
                scored.weights[order],
                (labels[order] == label).astype(np.int64),
                scored.outputs[order, label],
            )
        return Areas(*areas)

    def _sums(self, values: Floats | float, keys: Ints, size: int) -> Floats2D:
        weighted = self.scored.weights * values
        return sum_by_key(self.counts, self.units, weighted, keys, size)
