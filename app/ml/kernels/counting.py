"""Counting a table's cells into a histogram for each column.

Stored counts depend on these numbers.
"""

import numpy as np

from app.ml.arrays import Bools, Floats2D, OutInts2D
from app.ml.kernels.compiling import ix, kernel

BINS = 16
# A category's new levels are BELOW.
MISSING, BELOW, FIRST_INNER, ABOVE = 0, 1, 2, BINS - 1
INNER_BINS = ABOVE - FIRST_INNER

# So many columns' edges and counts stay in the processor's nearest cache.
_COLUMNS_AT_ONCE = 64


@kernel
def count_cells(
    values: Floats2D, edges: Floats2D, has_levels: Bools, counts: OutInts2D
) -> None:
    """Add to `counts`, (columns, BINS). `edges` has that shape too.

    A number's bin is the last whose edge is less than it, and at least BELOW.
    A category's levels take the inner bins in turn.
    """
    for first in range(0, values.shape[1], _COLUMNS_AT_ONCE):
        end = min(first + _COLUMNS_AT_ONCE, values.shape[1])
        for i in range(len(values)):
            for column in range(first, end):
                j = ix(column)
                value = values[i, j]
                if has_levels[j]:
                    level = np.uint32(value if value >= 0 else 0.0)
                    place = FIRST_INNER + np.int64(level % np.uint32(INNER_BINS))
                    place = place if value >= 0 else BELOW
                else:
                    place = 8 * (edges[j, 8] < value)
                    place += 4 * (edges[j, ix(place + 4)] < value)
                    place += 2 * (edges[j, ix(place + 2)] < value)
                    place += edges[j, ix(place + 1)] < value
                    place = max(place, BELOW)
                counts[j, ix(place * (value == value))] += 1
