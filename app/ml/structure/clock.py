"""Choosing the column that says when each row happened."""

from collections.abc import Mapping, Sequence

import numpy as np

from app.ml.arrays import Floats
from app.ml.recipe.clocks import ClockHint, clock_hint
from app.tabular.columns import Column

_SORTED_CORRELATION = 0.95
# In a shuffled file half of the steps go each way. In runs of three, two thirds do.
_RUNS_SHARE, _RUNS_DEVIATIONS = 0.65, 5


def find_clock(
    columns: Sequence[Column], times: Mapping[str, Floats], rows: int
) -> str | None:
    """`times` holds these columns' ranks, in the file's order, with 0 for a gap."""
    merits = {}
    for column in columns:
        known = times[column.name][times[column.name] > 0]
        is_sorted = _is_sorted(known)
        in_runs = is_sorted or _is_in_runs(known)
        hint = clock_hint(column, rows)
        is_event = hint is ClockHint.NOTHING
        if is_event or (in_runs if hint is ClockHint.RUNS else is_sorted):
            merits[column.name] = (is_event, is_sorted, in_runs, column.distinct)
    return max(merits, key=merits.__getitem__, default=None)


def _is_sorted(ranks: Floats) -> bool:
    """Forwards or backwards, give or take some rows that came late."""
    if len(ranks) < 2 or ranks.min() == ranks.max():
        return False
    steps = np.diff(ranks)
    if (steps >= 0).all() or (steps <= 0).all():
        return True
    correlation = np.corrcoef(np.arange(len(ranks)), ranks)[0, 1]
    return bool(abs(correlation) >= _SORTED_CORRELATION)


def _is_in_runs(ranks: Floats) -> bool:
    steps = np.diff(ranks)
    forward, back = int((steps > 0).sum()), int((steps < 0).sum())
    is_significant = (forward - back) ** 2 > _RUNS_DEVIATIONS**2 * (forward + back)
    return is_significant and max(forward, back) >= _RUNS_SHARE * (forward + back)
