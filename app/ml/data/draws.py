"""Random draws of rows or features, as positions and how often each was drawn."""

import numpy as np

from app.ml.arrays import Ints


def draw(
    total: int, size: int, replace: bool, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """`size` of `total` things: the different ones, ascending, and their counts.

    Time and memory follow `size`, so a small draw from a huge table is cheap.
    """
    if not replace:
        if size == total:
            return np.arange(total), np.ones(total, np.int64)
        chosen = np.sort(rng.choice(total, size, replace=False, shuffle=False))
        return chosen, np.ones(size, np.int64)
    drawn = rng.integers(total, size=size)
    if size * 4 < total:
        return np.unique(drawn, return_counts=True)
    counts = np.bincount(drawn, minlength=total)
    positions = np.flatnonzero(counts > 0)
    return positions, counts[positions]
