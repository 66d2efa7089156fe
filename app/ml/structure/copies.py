"""Finding copies of rows that chance cannot explain.

Rows that are equal by chance come with more rows that are nearly equal. Copies do not.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from app.ml.arrays import Floats, Floats2D, Ints

type _Hashes = NDArray[np.uint64]

# Fewer copies than this cannot move a metric. The commonest row's do not count, since
# many tables have one blank or default row.
_LEAST_SHARE, _FEWEST_COPIED = 0.01, 5
# A table with so few distinct rows, or so many of each, holds all the rows there are.
_FEWEST_DISTINCT, _MOST_MEAN_COPIES = 20, 25
# Copies must be this many times commoner than chance would make them.
_BEYOND_CHANCE = 2
# A neighbour counts less if it differs in a column whose cells agree more rarely.
_NARROW_MISS = 0.1
_MOST_PROBED_ROWS = 5_000
_CELLS_AT_ONCE = 65_536


def find_copies(values: Floats2D, features: list[int], targets: Floats) -> Ints | None:
    """For each row, the first with its target and its values of these features."""
    hashes = _hashed(targets[:, None], len(features))[:, 0]
    step = max(_CELLS_AT_ONCE // values.shape[1], 1)
    for start in range(0, len(values), step):
        block = slice(start, start + step)
        hashes[block] += _hashed(values[block].take(features, axis=1)).sum(axis=1)
    rows = len(hashes)
    if (np.diff(np.sort(hashes)) == 0).sum() < max(_LEAST_SHARE * rows, _FEWEST_COPIED):
        return None
    distinct, first, which, counts = np.unique(hashes, True, True, True)
    copies = rows - len(distinct) - (counts.max() - 1)
    has_few_rows = len(distinct) < max(_FEWEST_DISTINCT, rows / _MOST_MEAN_COPIES)
    if has_few_rows or copies < _LEAST_SHARE * rows:
        return None
    cells = np.column_stack([values[first].take(features, axis=1), targets[first]])
    if _beyond_chance(cells, distinct, counts):
        originals: Ints = first[which]
        return originals
    return None


def _beyond_chance(cells: Floats2D, hashes: _Hashes, counts: Ints) -> bool:
    """Whether many distinct rows have a copy, but no neighbour.

    A neighbour differs in one cell. By chance, one neighbour is commoner than a copy.
    """
    probed = slice(None, None, len(hashes) // _MOST_PROBED_ROWS + 1)
    neighbours, chance_of_tie = np.zeros(len(hashes[probed])), 1.0
    for column in range(cells.shape[1]):
        own = _hashed(cells[:, [column]], column)[:, 0]
        others = np.sort(hashes - own)
        wanted = hashes[probed] - own[probed]
        alike = others.searchsorted(wanted, "right") - others.searchsorted(wanted)
        frequencies = pa.array(own).value_counts().field("counts").to_numpy()
        chance = ((frequencies / len(own)) ** 2).sum()
        neighbours += (alike - 1) * min(chance / _NARROW_MISS, 1)
        chance_of_tie *= chance
    isolated = ((counts[probed] > 1) & (neighbours < 0.5)).sum()
    by_neighbours = neighbours[neighbours < 1.5].sum()
    if_independent = chance_of_tie * len(neighbours) * len(hashes)
    expected = max(by_neighbours, if_independent)
    return bool(isolated >= max(_BEYOND_CHANCE * expected, _FEWEST_COPIED))


def _hashed(cells: Floats2D, first_column: int = 0) -> _Hashes:
    """A hash of each cell and its column, so that a row's is the sum of its cells'."""
    # Adding 0 makes -0.0 and 0.0 one value.
    words = np.where(np.isnan(cells), np.nan, cells + 0.0).view(np.uint64)
    columns = np.arange(cells.shape[1], dtype=np.uint64) + np.uint64(first_column + 1)
    words += columns * np.uint64(0x9E3779B97F4A7C15)
    for shift, multiplier in ((32, 0xBF58476D1CE4E5B9), (29, 0x94D049BB133111EB)):
        words ^= words >> np.uint64(shift)
        words *= np.uint64(multiplier)
    return words ^ words >> np.uint64(32)
