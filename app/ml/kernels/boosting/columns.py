"""The loops that lay a table out for boosting."""

import numpy as np

from app.ml.arrays import Codes, Codes2D, Ints, OutCodes, OutCodes2D, OutInts
from app.ml.kernels.compiling import ix, kernel

_ROWS_AT_ONCE = 256  # so that a transposition works within the cache


@kernel
def count_codes(codes: Codes2D, features: Ints, starts: Ints, counts: OutInts) -> None:
    """Add each row to `counts[starts[j] + code]`, for the j-th of `features`."""
    for row in range(len(codes)):
        for j in range(len(features)):
            counts[ix(starts[j] + codes[row, ix(features[j])])] += 1


@kernel
def to_columns(
    codes: Codes2D, features: Ints, starts: Ints, bins: Codes, columns: OutCodes2D
) -> None:
    """Fill column j with `bins[starts[j] + code]`, for the j-th of `features`."""
    for first in range(0, len(codes), _ROWS_AT_ONCE):
        for j in range(len(features)):
            own, feature, column = bins[starts[j] :], ix(features[j]), columns[j]
            for row in range(first, min(first + _ROWS_AT_ONCE, len(codes))):
                column[ix(row)] = own[codes[ix(row), feature]]


@kernel
def number_pairs(
    first: Codes, second: Codes, numbers: OutCodes2D, pairs: OutCodes2D, out: OutCodes
) -> int:
    """Number the pairs of values that occur in two columns, and list them in `pairs`.

    `numbers` is by both values, and must be zero. Gives 0 if `pairs` is too short.
    """
    found = 0
    for row in range(len(first)):
        a, b = first[row], second[row]
        if not numbers[a, b]:
            if found == len(pairs):
                return 0
            pairs[found, 0], pairs[found, 1] = a, b
            found = numbers[a, b] = found + 1
        out[row] = numbers[a, b] - 1
    return found


@kernel
def to_rows(columns: Codes2D, offsets: Ints, rows: OutCodes2D) -> None:
    """Transpose the columns. A value becomes twice its sum with its column's offset."""
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        for j in range(len(columns)):
            column, offset = columns[j], offsets[j]
            for row in range(first, min(first + _ROWS_AT_ONCE, len(rows))):
                rows[ix(row), j] = 2 * (offset + np.int64(column[ix(row)]))
