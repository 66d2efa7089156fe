"""Counting a table's cells into a histogram for each column.

Stored counts depend on these numbers.
"""

import numpy as np

from app.ml.arrays import Bools, Floats2D, OutInts2D
from app.ml.kernels.compiling import bit_count, ix, kernel
from app.ml.kernels.vectors import LANES, bits_of, load

BINS = LANES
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

    A number's bin is how many of its column's edges are less than it. The first edge
    is minus infinity. A category's levels take the inner bins in turn.
    """
    for first in range(0, values.shape[1], _COLUMNS_AT_ONCE):
        end = min(first + _COLUMNS_AT_ONCE, values.shape[1])
        for i in range(len(values)):
            for j in range(first, end):
                value = values[i, ix(j)]
                if has_levels[ix(j)] and value >= 0:
                    place = FIRST_INNER + int(np.uint32(value) % np.uint32(INNER_BINS))
                else:
                    place = bit_count(bits_of(load(edges, j * BINS) < value))
                counts[ix(j), ix(place)] += 1
