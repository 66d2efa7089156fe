"""Fitting a trend on a learner's own rows, and the learner on what it leaves."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from app.ml.arrays import Bools, Floats, Floats2D
from app.ml.context import Context
from app.ml.data.sample import Sample, TrendForm
from app.ml.learners.base import Learner, Setup
from app.ml.plan.node import Plan
from app.ml.plan.trend import Trend, Trended
from app.spec.node import Node

# How far past the last row the line goes on, as a share of the time that rows span.
_REACH = 0.5
# A factor stays above this, so that targets where the line is low are not blown up.
_LEAST_FACTOR = 0.1
_OUTLYING_SHARE = 0.05  # of the times, at either end


def fit_trend(sample: Sample, form: TrendForm) -> Trend:
    """By weighted least squares. For a factor, no target may be negative."""
    feature = form.feature
    times = sample.batch().values[:, feature]
    known = _is_plausible(times)
    times, weights = times[known], sample.weights[known]
    if not len(times) or times.min() == times.max():
        return Trend(feature, 0.0, 0.0, 0.0, 0.0, is_factor=False)
    first, last = float(times.min()), float(times.max())
    targets, unit = sample.table.tree_targets
    targets, span = targets[sample.rows[known]], last - first
    origin = float(np.average(times, weights=weights))
    mean, centred = np.average(targets, weights=weights), (times - origin) / span
    slope = (
        float(weights @ (centred * (targets - mean)) / (weights @ centred**2)) / span
    )
    earliest, latest = first, last + _REACH * span
    if not form.is_factor or not slope:
        return Trend(feature, earliest, latest, origin, slope * unit, is_factor=False)
    slope /= float(mean)
    too_low = origin + (_LEAST_FACTOR - 1) / slope
    if slope > 0:
        earliest = max(earliest, too_low)
    else:
        latest = min(latest, too_low)
    return Trend(feature, earliest, latest, origin, slope, is_factor=True)


def _is_plausible(times: Floats) -> Bools:
    """Not a gap, nor a date such as 9999-12-31, which alone would tilt the line."""
    if np.isnan(times).all():
        return ~np.isnan(times)
    low, high = np.nanquantile(times, [_OUTLYING_SHARE, 1 - _OUTLYING_SHARE])
    plausible: Bools = (times >= 2 * low - high) & (times <= 2 * high - low)
    return plausible


class Detrended(Learner[Node]):
    """Stands around the learner that `start` gives, and takes its steps."""

    def __init__(
        self, setup: Setup[Node], start: Callable[[Setup[Node]], Learner[Any]]
    ) -> None:
        super().__init__(setup, fits_transforms=False)
        sample, table = setup.sample, setup.sample.table
        assert table.trend is not None
        self._trend = fit_trend(sample, table.trend)
        targets = self._trend.removed(table.targets[:, None], table.batch)[:, 0]
        table = replace(table, targets=targets, trend=None)
        self._inner = start(setup._replace(sample=sample.retargeted(table)))

    def step(self, context: Context) -> None:
        self._inner.step(context)

    def take_steps(self, steps: int, context: Context, share: float = 0.0) -> None:
        self._inner.take_steps(steps, context, share)

    def _validation_outputs(self) -> Floats2D:
        assert self.validation is not None
        return self._trend.restored(self._inner.validation_outputs(), self.validation)

    def _plan(self, steps: int) -> Plan:
        return Trended(self._inner.plan(steps), self._trend)

    def run(self, steps: int, share: float) -> Plan:
        return Trended(self._inner.run(steps, share), self._trend)
