"""Counting and recoding the levels of categorical features."""

import numpy as np

from app.ml.arrays import Codes2D, Floats, Floats2D, Int32s, Ints, OutFloats2D
from app.ml.kernels.compiling import ix, kernel, step
from app.ml.kernels.tree_layout import MISSING_CODE

# A feature's table has an entry for a missing value, then one for each level.
MISSING_ENTRY, FIRST_LEVEL_ENTRY = 0, 1


@step
def _entry(value: float, size: int) -> int:
    """The value's place in a table of `size` entries, or -1 if it has none."""
    if np.isnan(value):
        return MISSING_ENTRY
    return FIRST_LEVEL_ENTRY + int(value) if 0 <= value < size - 1 else -1


@kernel
def table_sizes(values: Floats2D, rows: Ints, features: Ints) -> Ints:
    """How many entries each feature's table needs for these rows."""
    highest = np.full(len(features), -1.0)
    for row in rows:
        for j in range(len(features)):
            value = values[ix(row), ix(features[j])]
            highest[j] = value if value > highest[j] else highest[j]
    return highest.astype(np.int64) + 1 + FIRST_LEVEL_ENTRY


@kernel
def count_levels(
    values: Floats2D, rows: Ints, features: Ints, starts: Ints, targets: Floats
) -> tuple[Ints, Ints, Floats]:
    """By entry of the tables at `starts`: its count, first row and sum of targets."""
    sums = np.zeros(starts[-1])
    counts, firsts = np.zeros(starts[-1], np.int64), np.zeros(starts[-1], np.int64)
    for i in range(len(rows) - 1, -1, -1):
        row, target = values[ix(rows[i])], targets[ix(rows[i])]
        for j in range(len(features)):
            entry = _entry(row[ix(features[j])], starts[ix(j + 1)] - starts[j])
            if entry >= 0:
                at = ix(starts[j] + entry)
                counts[at], firsts[at], sums[at] = counts[at] + 1, i, sums[at] + target
    return counts, firsts, sums


@kernel
def recode_levels(
    values: Floats2D, features: Ints, starts: Ints, table: Int32s
) -> OutFloats2D:
    """A copy with `features` looked up in their tables. No entry, or -1, gives NaN."""
    out = values.copy()
    for row in range(len(out)):
        for j in range(len(features)):
            entry = _entry(out[row, ix(features[j])], starts[j + 1] - starts[j])
            level = table[ix(starts[j] + entry)] if entry >= 0 else -1
            out[row, ix(features[j])] = level if level >= 0 else np.nan
    return out


@kernel
def rows_with_missing(codes: Codes2D, features: Ints) -> Ints:
    """The rows that have the missing code in any of these features."""
    rows, found = np.empty(len(codes), np.int64), 0
    for row in range(len(codes)):
        missing = False
        for feature in features:
            missing |= codes[row, ix(feature)] == MISSING_CODE
        rows[ix(found)] = row
        found += missing
    return rows[:found]
