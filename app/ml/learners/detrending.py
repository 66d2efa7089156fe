"""Fitting a trend on a learner's own rows, and the learner on what it leaves."""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from app.ml.arrays import Bools, Floats, Floats2D
from app.ml.data.sample import Sample, TrendForm
from app.ml.learners.base import Setup
from app.ml.learners.confounding import unexplained_times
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
    """By weighted least squares, or among like rows if the form is adjusted.

    For a factor, no target may be negative.
    """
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
    along = None
    if form.is_adjusted:
        along = unexplained_times(sample.at(np.flatnonzero(known)), centred)
    lever = weights * (centred if along is None else along)
    slope = float(lever @ (targets - mean) / (lever @ centred)) / span
    earliest, latest = first, last + _REACH * span
    if not form.is_factor or not slope:
        return Trend(feature, earliest, latest, origin, slope * unit, is_factor=False)
    slope /= float(mean)
    if along is not None:
        slope = (_levelling_slope(targets, centred, lever) or slope * span) / span
    too_low = origin + (_LEAST_FACTOR - 1) / slope
    if slope > 0:
        earliest = max(earliest, too_low)
    else:
        latest = min(latest, too_low)
    return Trend(feature, earliest, latest, origin, slope, is_factor=True)


def _levelling_slope(targets: Floats, times: Floats, lever: Floats) -> float | None:
    """That of the factor which leaves the targets no drift along `lever`, if any does.

    Features then multiply the targets too, so a slope over the mean would be biased.
    """

    def drift(slope: float) -> float:
        return float(lever @ (targets / (1 + slope * times)))

    low, high = (_LEAST_FACTOR - 1) / np.array([times.max(), times.min()])
    return float(brentq(drift, low, high)) if drift(low) > 0 > drift(high) else None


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
