"""Choosing the column that says when each row happened."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from app.ml.arrays import Floats
from app.ml.loading import time_ranks
from app.ml.recipe.clocks import ClockHint, clock_hint, date_parts, finer_parts
from app.tabular.columns import Column

_SORTED_CORRELATION = 0.95
# In a shuffled file half of the steps go each way. In runs of three, two thirds do.
_RUNS_SHARE, _RUNS_DEVIATIONS = 0.65, 5


def find_clock(
    columns: Sequence[Column], cells: pa.Table, rows: int
) -> tuple[str, Floats] | None:
    """The clock among these columns, and the rows' ranks by it: 0 for a gap."""
    best, parts = None, date_parts(columns)
    for column in columns:
        if (hint := clock_hint(column, parts, rows)) is None:
            continue
        ranks = time_ranks(cells[column.name])
        for part in finer_parts(column, parts):
            within = time_ranks(cells[part.name])
            ranks = np.where(ranks > 0, ranks * (within.max() + 1) + within, 0)
        is_sorted = _is_sorted(ranks[ranks > 0])
        in_runs = is_sorted or _is_in_runs(ranks[ranks > 0])
        is_event = hint is ClockHint.NOTHING
        if is_event or (in_runs if hint is ClockHint.RUNS else is_sorted):
            is_whole = column.type == "datetime"
            merit = (is_event, is_whole, is_sorted, in_runs, ranks.max())
            if best is None or merit > best[0]:
                best = merit, column.name, ranks
    return best and best[1:]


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
