"""The metrics, each written once for a plain score and for its bootstrap interval."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, get_args

import numpy as np
from scipy.special import pdtr

from app.ml.arrays import Bytes2D, Floats, Floats2D, Ints
from app.ml.kernels.combining import SMALLEST_PROBABILITY
from app.ml.kernels.resampling import area_under_roc, sum_by_key
from app.ml.plan.model import choose_classes
from app.ml.recipe.options import ClassMetric, Metric, NumberMetric
from app.ml.recipe.summary import Estimate

_RESAMPLES = 400
_LOWER_IS_BETTER = ("log_loss", "rmse", "mae")
# Maps a random byte to a Poisson count of mean 1: how often a resample has a row.
_POISSON = np.searchsorted(pdtr(np.arange(8), 1), (np.arange(256) + 0.5) / 256)


@dataclass(frozen=True, eq=False)
class Scored:
    """A model's outputs for some rows, beside the truth."""

    targets: Floats
    outputs: Floats2D
    weights: Floats
    positive: int | None = None
    # One for all rows, or one for each.
    threshold: float | Floats | None = None
    groups: Ints | None = None

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return get_args(ClassMetric if self.outputs.shape[1] > 1 else NumberMetric)

    def at(self, positions: Ints) -> Scored:
        per_row: dict[str, Any] = {
            name: value[positions]
            for name, value in vars(self).items()
            if isinstance(value, np.ndarray)
        }
        return replace(self, **per_row)


def score(metric: Metric, scored: Scored) -> float:
    """The metric's value; NaN if it is undefined."""
    one_unit = np.zeros(len(scored.targets), np.int64)
    return float(_Resampled(scored, np.ones((1, 1), np.uint8), one_unit).of(metric)[0])


def loss(metric: Metric, scored: Scored) -> float:
    """The metric, turned so that lower is better; infinite if it is undefined."""
    value = score(metric, scored)
    if np.isnan(value):
        return np.inf
    return value if metric in _LOWER_IS_BETTER else -value


def bootstrap(scored: Scored, seed: int) -> dict[Metric, Floats]:
    """Each metric on the rows as they are, then on resamples of rows or of groups.

    The resamples depend only on the seed and the rows, so two models' can be paired.
    """
    if scored.groups is None:
        units = np.arange(len(scored.targets))
    else:
        units = np.unique(scored.groups, return_inverse=True)[1]
    shape = (int(units.max()) + 1, 1 + _RESAMPLES)
    draws = np.random.default_rng(seed).bytes(shape[0] * shape[1])
    table = _POISSON.astype(np.uint8).tobytes()
    counts = np.frombuffer(bytearray(draws.translate(table)), np.uint8).reshape(shape)
    counts[:, 0] = 1
    resampled = _Resampled(scored, counts, units)
    return {metric: resampled.of(metric) for metric in scored.metrics}


def estimate(values: Floats) -> Estimate:
    """A value and its 95% interval, from one of `bootstrap`'s arrays."""
    value, resamples = float(values[0]), values[1:][np.isfinite(values[1:])]
    if not np.isfinite(value):
        return Estimate(value=None, low=None, high=None)
    low, high = np.quantile(resamples, [0.025, 0.975])
    return Estimate(value=value, low=min(low, value), high=max(high, value))


def estimates(scored: Scored, seed: int) -> dict[Metric, Estimate]:
    return {name: estimate(values) for name, values in bootstrap(scored, seed).items()}


class _Resampled:
    """Metrics by resample, where row i counts `counts[units[i], resample]` times."""

    def __init__(self, scored: Scored, counts: Bytes2D, units: Ints) -> None:
        self._scored, self._counts, self._units = scored, counts, units

    def of(self, metric: Metric) -> Floats:
        compute: Callable[[], Floats] = getattr(self, f"_{metric}")
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return compute()

    def _sums(self, values: Floats | float, keys: Ints, size: int) -> Floats2D:
        weighted = self._scored.weights * values
        return sum_by_key(self._counts, self._units, weighted, keys, size)

    def _sum(self, values: Floats | float) -> Floats:
        total: Floats = self._sums(values, np.zeros(len(self._units), np.int64), 1)[0]
        return total

    @cached_property
    def _weight(self) -> Floats:
        return self._sum(1.0)

    @cached_property
    def _errors(self) -> Floats:
        return self._scored.outputs[:, 0] - self._scored.targets

    def _rmse(self) -> Floats:
        return np.sqrt(self._sum(self._errors**2) / self._weight)

    def _mae(self) -> Floats:
        return self._sum(np.abs(self._errors)) / self._weight

    def _r2(self) -> Floats:
        centred: Floats = self._scored.targets - np.median(self._scored.targets)
        spread = self._sum(centred**2) - self._sum(centred) ** 2 / self._weight
        return 1 - self._sum(self._errors**2) / spread

    @cached_property
    def _labels(self) -> Ints:
        return self._scored.targets.astype(np.int64)

    @cached_property
    def _tallies(self) -> tuple[Floats2D, Floats2D, Floats2D]:
        """By class and resample, the weight that is: of it, given it, and both."""
        scored, classes = self._scored, self._scored.outputs.shape[1]
        chosen = choose_classes(scored.outputs, scored.positive, scored.threshold)
        return (
            self._sums(1.0, self._labels, classes),
            self._sums(1.0, chosen, classes),
            self._sums((chosen == self._labels) * 1.0, chosen, classes),
        )

    def _accuracy(self) -> Floats:
        actual, _, right = self._tallies
        shares: Floats = right.sum(axis=0) / actual.sum(axis=0)
        return shares

    def _balanced_accuracy(self) -> Floats:
        actual, _, right = self._tallies
        return _mean_where_defined(right / actual)

    def _f1(self) -> Floats:
        actual, given, right = self._tallies
        by_class = 2 * right / (actual + given)
        positive = self._scored.positive
        return _mean_where_defined(
            by_class if positive is None else by_class[[positive]]
        )

    def _log_loss(self) -> Floats:
        given = self._scored.outputs[np.arange(len(self._labels)), self._labels]
        return self._sum(-np.log(given.clip(SMALLEST_PROBABILITY, 1))) / self._weight

    def _roc_auc(self) -> Floats:
        outputs, weights = self._scored.outputs, self._scored.weights
        areas = []
        for label in [1] if outputs.shape[1] == 2 else np.unique(self._labels):
            order = np.argsort(outputs[:, label])
            positive = (self._labels[order] == label).astype(np.int64)
            areas.append(
                area_under_roc(
                    self._counts,
                    self._units[order],
                    weights[order],
                    positive,
                    outputs[order, label],
                )
            )
        return _mean_where_defined(np.array(areas))


def _mean_where_defined(by_class: Floats2D) -> Floats:
    mean: Floats = np.nansum(by_class, axis=0) / (~np.isnan(by_class)).sum(axis=0)
    return mean
