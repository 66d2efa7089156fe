"""Comparing pairs of histograms, by the size of a change and by its significance."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, xlogy

from app.ml.arrays import Bools, Floats, Floats2D
from app.ml.kernels.counting import BELOW, FIRST_INNER, MISSING

NOTABLE_PSI = 0.1
# For all of a table's columns together.
_FALSE_ALARM_RATE = 0.01
# Added to each bin's share, so that a few rows in an empty bin are a small change.
_LEAST_SHARE = 0.001
# A column that is nearly always empty is wholly so by chance, now and then.
_EMPTY_BY_CHANCE = 1e-6
_TINY = 1e-9


class Changes(NamedTuple):
    """A value for each pair of histograms."""

    psi: Floats
    excess: Floats  # the stability index, less what sampling alone would give
    p_value: Floats
    is_emptied: Bools

    def drifted(self, tests: int) -> Bools:
        is_real = beyond_chance(self.p_value, tests)
        return self.is_emptied | is_real & (self.excess >= NOTABLE_PSI)


def beyond_chance(p_value: Floats | float, tests: int) -> Bools:
    return np.less(p_value, _FALSE_ALARM_RATE / tests)


def compare(before: Floats2D, after: Floats2D, is_ordered: Bools) -> Changes:
    """Counts of shape (pairs, bins). A pair with an empty side has not changed.

    Any change is tested by the likelihood ratio, which unlike Pearson's test is not
    misled by one row in an empty bin. Ordered bins are also tested for a shift, which
    that finds in a third fewer rows.
    """
    table = np.array([before, after], float)
    rows, pooled = table.sum(axis=2, keepdims=True), table.sum(axis=0)
    freedom = np.maximum(np.count_nonzero(pooled, axis=1) - 1, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        shares, noise = table / rows, (1 / rows).sum(axis=0)
        old, new = shares + np.maximum(noise / 2, _LEAST_SHARE)
        psi = ((new - old) * np.log(new / old)).sum(axis=1)
        ratios = shares * rows.sum(axis=0) / np.where(pooled > 0, pooled, 1)
        statistic = 2 * xlogy(table, ratios).sum(axis=(0, 2))
        shift, shift_statistic = _shift(table[:, :, BELOW:])
        given = rows[:, :, 0] - table[:, :, MISSING]
        all_before = (rows[0, :, 0] / rows.sum(axis=0)[:, 0]) ** given[0]
    # `fmax` and `fmin` pass over the NaN of an empty side.
    p_value = chdtrc(freedom, np.fmax(statistic, 0))
    either = 2 * np.fmin(p_value, chdtrc(1, shift_statistic))
    excess = np.fmax(np.fmax(psi - freedom * noise[:, 0], shift * is_ordered), 0)
    excess += 0.0  # -0.0 becomes 0.0.
    return Changes(
        np.fmax(psi, excess),
        excess,
        np.where(is_ordered, np.minimum(either, 1), p_value),
        (given[1] == 0) & (all_before < _EMPTY_BY_CHANCE),
    )


def _shift(table: Floats) -> tuple[Floats, Floats]:
    """Wilcoxon's rank test: the excess index that a shift explains, and chi-squared.

    A normal column that moves by d standard deviations has an index of d squared.
    """
    rows = table.sum(axis=2)
    shares = table / rows[:, :, None]
    mixed, noise = shares.sum(axis=0), (1 / rows).sum(axis=0)
    ranks = mixed.cumsum(axis=1) - mixed / 2
    means = (shares * ranks).sum(axis=2)
    variances = (shares * (ranks - means[:, :, None]) ** 2).sum(axis=2)
    squared = (means[1] - means[0]) ** 2
    variances += squared / 4  # about the mean of both
    # The larger variance keeps a few rare values from seeming significant.
    statistic = squared / variances.max(axis=0) / noise
    return squared / variances.mean(axis=0) - noise, statistic


def allowing_new_levels(before: Floats2D, after: Floats2D, novelty: Floats) -> Floats2D:
    """`before`, with as many new levels as `after` if that adds at most `novelty`.

    The rows come from the rare levels, which are spread evenly over the bins (absolute
    discounting).
    """
    known, given = before[:, FIRST_INNER:], before[:, BELOW:].sum(axis=1)
    share = after[:, BELOW] / np.maximum(after[:, BELOW:].sum(axis=1), _TINY)
    moved = (share * given - before[:, BELOW]).clip(0, novelty * given)
    each = moved / np.maximum(np.count_nonzero(known, axis=1), 1)
    left = np.maximum(known - each[:, None], _TINY * known)
    left *= ((known.sum(axis=1) - moved) / (left.sum(axis=1) + _TINY**2))[:, None]
    return np.column_stack([before[:, MISSING], before[:, BELOW] + moved, left.clip(0)])
