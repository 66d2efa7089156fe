"""A conformal cut-off for each end of an interval, from signed scores.

Where a target is often 0, the shape of its errors changes with the prediction, and no
scale can make up for that. So rows are then calibrated in groups (Mondrian conformal
prediction): by whether a 0 is likely, and by the size of their prediction.
"""

from math import ceil
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from app.ml.arrays import Bools, Floats, Floats2D
from app.ml.plan.diagnostics import Tails

_MOST_PERIODS, _FEWEST_ROWS_OF_PERIOD = 4, 200
# A tail's cut-off is too noisy to use with fewer rows than this beyond it.
_FEWEST_ROWS_IN_TAIL = 5
_MOST_BANDS, _FEWEST_ROWS_OF_BAND, _FEWEST_MISSES_OF_BAND = 5, 250, 20
# The chance of a 0 is only estimated, and an interval that starts just above a likely
# 0 misses it every time. So it counts as likely from this part of the tail's share.
_ZERO_MARGIN = 0.5
_ROUNDING = 1e-9
_MOST_CACHED_LEVELS = 16


class _Bands(NamedTuple):
    edges: Floats  # the predictions that part them
    cutoffs: Floats2D  # (bands, 2): the lowest and highest score

    def at(self, predictions: Floats) -> Floats2D:
        return self.cutoffs[np.searchsorted(self.edges, predictions)]


# By level: the bands of the rows where a 0 is unlikely, then of the others.
_cache: WeakKeyDictionary[Tails, dict[float, tuple[_Bands, _Bands]]] = (
    WeakKeyDictionary()
)


def period_count(rows: int) -> int:
    """Into how many periods to divide rows that are in time order."""
    return max(min(rows // _FEWEST_ROWS_OF_PERIOD, _MOST_PERIODS), 1)


def has_rows_for(rows: int, level: float) -> bool:
    return rows * (1 - level) / 2 >= _FEWEST_ROWS_IN_TAIL - _ROUNDING


def is_zero_likely(chances: Floats, level: float) -> Bools:
    return chances > _ZERO_MARGIN * (1 - level) / 2


def tail_cutoffs(
    tails: Tails, level: float, predictions: Floats, starts_at_zero: Bools
) -> Floats2D:
    """Each row's lowest and highest score, of shape (rows, 2)."""
    known = _cache.setdefault(tails, {})
    if (bands := known.get(level)) is None:
        if len(known) >= _MOST_CACHED_LEVELS:
            known.clear()
        bands = known[level] = _bands(tails, level, False), _bands(tails, level, True)
    if tails.zero_plan is None:
        return bands[0].at(predictions)
    return np.where(
        starts_at_zero[:, None], bands[1].at(predictions), bands[0].at(predictions)
    )


def _bands(tails: Tails, level: float, starts_at_zero: bool) -> _Bands:
    scores, predictions = tails.scores, tails.predictions
    groups, edges = [scores], np.empty(0)
    if tails.zero_chances is not None and predictions is not None:
        is_alike = is_zero_likely(tails.zero_chances, level) == starts_at_zero
        if has_rows_for(int(is_alike.sum()), level):
            scores, predictions = scores[is_alike], predictions[is_alike]
            size = max(_FEWEST_ROWS_OF_BAND, ceil(_FEWEST_MISSES_OF_BAND / (1 - level)))
            edges = _edges(predictions, size * (2 if tails.is_in_time_order else 1))
            places = np.searchsorted(edges, predictions)
            groups = [scores[places == band] for band in range(len(edges) + 1)]
    # Nothing lies below 0, so there the upper tail may have all of the misses.
    share = (1 - level) / (1 if starts_at_zero else 2)
    cutoffs = [_cutoffs(each, share, tails.is_in_time_order) for each in groups]
    return _Bands(edges, np.array(cutoffs))


def _edges(predictions: Floats, size: int) -> Floats:
    """They part the rows into bands of at least `size`, even if predictions tie."""
    ordered, edges, taken = np.sort(predictions), [], 0
    size = max(size, len(ordered) // _MOST_BANDS)
    while taken + 2 * size <= len(ordered):
        edge = ordered[taken + size - 1]
        taken = int(np.searchsorted(ordered, edge, side="right"))
        if len(ordered) - taken >= size:
            edges.append(edge)
    return np.array(edges)


def _cutoffs(
    scores: Floats, share: float, is_in_time_order: bool
) -> tuple[float, float]:
    """With at most `share` of new rows beyond each. With a time, in every period."""
    count = period_count(len(scores)) if is_in_time_order else 1
    lows, highs = [], []
    for period in map(np.sort, np.array_split(scores, count)):
        beyond = max(int((len(period) + 1) * share + _ROUNDING), 1)
        lows.append(period[beyond - 1])
        highs.append(period[-beyond])
    return min(lows), max(highs)
