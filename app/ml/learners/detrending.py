"""Fitting a trend on a learner's own rows, and the learner on what it leaves."""

from dataclasses import replace

import numpy as np

from app.ml.arrays import Bools, Floats, Floats2D
from app.ml.data.sample import Sample, TrendForm
from app.ml.learners.base import Setup
from app.ml.learners.exposure import divided, reweighted
from app.ml.learners.wrapping import Start, Wrapper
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


class Detrended(Wrapper):
    def __init__(self, setup: Setup[Node], start: Start) -> None:
        sample, form = setup.sample, setup.sample.table.trend
        assert form is not None
        self._trend = trend = fit_trend(sample, form)
        table = replace(sample.table, trend=None)
        if trend.is_factor and table.objective.tweedie_power:
            inner = reweighted(sample, *divided(table, trend.line(table.batch)[:, 0]))
        else:
            targets = trend.removed(table.targets[:, None], table.batch)[:, 0]
            inner = sample.retargeted(replace(table, targets=targets))
        super().__init__(setup, start, [inner])

    def _joined_outputs(self, outputs: list[Floats2D]) -> Floats2D:
        assert self.validation is not None
        return self._trend.restored(outputs[0], self.validation)

    def _joined_plan(self, plans: list[Plan]) -> Plan:
        return Trended(plans[0], self._trend)
