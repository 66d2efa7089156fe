"""Binning for trees: a column's cut points, and each value's 16-bit code."""

import numpy as np

from app.ml.arrays import Codes2D, Floats, Floats2D, Ints, Ints2D, OutCodes2D
from app.ml.kernels.compiling import ix, kernel, step
from app.ml.kernels.tree_layout import FIRST_LEVEL_CODE, MISSING_CODE, OTHER_CODE

_BLOCK = 128


@step
def _between(low: float, high: float) -> float:
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


@kernel
def find_cuts(ordered: Floats, most_exact: int, bins: int) -> Floats:
    """Cut points for a sorted column without missing values.

    Up to `most_exact` different values each get a bin. More than that share `bins`
    bins, spaced half by rows and half by the gaps between values: by rows alone, a
    long tail would fall into one bin. Gaps count by their root, so that one wild
    value cannot take that whole half.
    """
    distinct, spread = 1, 0.0
    for i in range(1, len(ordered)):
        distinct += ordered[i] != ordered[i - 1]
        spread += np.sqrt(ordered[i] / 2 - ordered[i - 1] / 2)
    cuts = np.empty(max(most_exact, bins))
    found, widths, taken = 0, 0.0, 0
    for i in range(1, len(ordered)):
        if ordered[i] == ordered[i - 1]:
            continue
        widths += np.sqrt(ordered[i] / 2 - ordered[i - 1] / 2)
        reached = int((i / len(ordered) + widths / spread) / 2 * bins)
        if distinct <= most_exact or reached > taken:
            cuts[found] = _between(ordered[i - 1], ordered[i])
            found, taken = found + 1, reached
    return cuts[:found].copy()


@step
def _rank(column: Floats, size: int, cuts: Floats, ranks: Ints) -> None:
    """A binary search for each value, all a level at a time and without branches."""
    for i in range(size):
        ranks[i] = 0
    left = len(cuts)
    while left > 0:
        half = max(left // 2, 1)
        for i in range(size):
            ranks[i] += half * (cuts[ix(ranks[i] + half - 1)] < column[i])
        left -= half


@kernel
def encode(
    values: Floats2D,
    features: Ints,
    levels: Ints,
    cuts: Floats,
    cut_starts: Ints,
    codes: OutCodes2D,
) -> None:
    """Fill in these features' `codes`. `levels` is as in `Binning`."""
    column = np.empty(_BLOCK)
    ranks = np.empty(_BLOCK, np.int64)
    for first in range(0, len(values), _BLOCK):
        size = min(_BLOCK, len(values) - first)
        for j in features:
            for i in range(size):
                column[i] = values[ix(first + i), j]
            if levels[j] < 0:
                _rank(column, size, cuts[cut_starts[j] : cut_starts[j + 1]], ranks)
            for i in range(size):
                value = column[i]
                if np.isnan(value):
                    code = MISSING_CODE
                elif levels[j] < 0:
                    code = 1 + ranks[i]
                elif 0 <= value < levels[j]:
                    code = FIRST_LEVEL_CODE + int(value)
                else:
                    code = OTHER_CODE
                codes[ix(first + i), j] = code


@kernel
def first_rows(codes: Codes2D, bins: int) -> Ints2D:
    """By feature and code: the first row that has it, or -1 if none does."""
    firsts = np.full((codes.shape[1], bins), -1)
    for row in range(len(codes) - 1, -1, -1):
        for j in range(codes.shape[1]):
            firsts[j, codes[row, j]] = row
    return firsts
