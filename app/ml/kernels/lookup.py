"""Looking rows up in sorted tables, by a hash of some of their features."""

import numpy as np

from app.ml.arrays import Floats, Floats2D, Int32s, Ints, Ints2D, Singles2D
from app.ml.kernels.compiling import ix, kernel, step
from app.ml.kernels.hashing import FACTORS, PRIME

# What a missing value counts as, and the largest number that counts as itself.
MISSING, LARGEST = -987_654_321.0, 2.0**62


@step
def _key(row: Floats, features: Ints) -> int:
    key = 0
    for place in range(len(features)):
        if features[place] >= 0:
            value = row[ix(features[place])]
            value = MISSING if np.isnan(value) else min(max(value, -LARGEST), LARGEST)
            key = (key + np.int64(value) % PRIME * FACTORS[place]) % PRIME
    return key


@kernel
def row_keys(values: Floats2D, features: Ints) -> Int32s:
    """Each row's hash of these features' whole numbers. A feature of -1 is skipped."""
    keys = np.empty(len(values), np.int32)
    for row in range(len(values)):
        keys[row] = _key(values[row], features)
    return keys


@kernel
def with_entries(
    values: Floats2D, features: Ints2D, starts: Ints, keys: Int32s, entries: Singles2D
) -> Floats2D:
    """The values, then from each table the entry for the row's key.

    Table t is keyed by `features[t]`, and begins at `starts[t]`. Its keys ascend. The
    last of them is PRIME, which no row has, and its entry is for keys that it lacks.
    """
    given, width = values.shape[1], entries.shape[1]
    out = np.empty((len(values), given + len(features) * width))
    for row in range(len(values)):
        for j in range(given):
            out[row, j] = values[row, j]
    for table in range(len(features)):
        first, last = starts[table], starts[table + 1] - 1
        for row in range(len(values)):
            key, at, size = _key(values[row], features[table]), first, last - first + 1
            while size > 1:
                half = size >> 1
                at += half * (keys[ix(at + half - 1)] < key)
                size -= half
            at = at if keys[ix(at)] == key else last
            for k in range(width):
                out[row, ix(given + table * width + k)] = entries[ix(at), k]
    return out
