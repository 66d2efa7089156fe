"""Running statistics of columns of numbers, worked out many columns at a time."""

import math
from collections.abc import Sequence
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from app.tabular.parsing.hashing import mixed
from app.tabular.profiling.counting import DistinctCounter

# A matrix of so many values stays in the processor's cache.
_MATRIX_VALUES = 1 << 15

type Matrix = NDArray[Any]  # Of shape (columns, rows), without gaps.


class Summary(NamedTuple):
    """Of a column that has some value."""

    distinct: int
    low: float
    high: float
    mean: float
    std: float


class NumberStatistics:
    """Of columns that all hold floats, or all 64-bit integers or timestamps."""

    def __init__(
        self, columns: int, dtype: type[np.number], kept: int, room: int
    ) -> None:
        """`kept` and `room` are those of each column's `DistinctCounter`."""
        self._dtype = dtype
        self._distinct = [DistinctCounter(kept, room) for _ in range(columns)]
        self._counts = np.zeros(columns, np.int64)
        self._lows, self._highs = np.zeros((2, columns), dtype)
        self._means, self._squares = np.zeros((2, columns))

    def add(self, arrays: Sequence[pa.Array]) -> None:
        """More rows of every column."""
        values = [
            (array.drop_null() if array.null_count else array)
            .to_numpy()
            .view(self._dtype)
            for array in arrays
        ]
        rows = len(arrays[0])
        whole = [index for index, each in enumerate(values) if len(each) == rows]
        groups = list(batched(whole, _MATRIX_VALUES // rows or 1, strict=False))
        groups += [(n,) for n, each in enumerate(values) if 0 < len(each) < rows]
        with np.errstate(over="ignore", invalid="ignore"):
            for group in groups:
                matrix = np.array([values[index] for index in group])
                self._add_matrix(np.array(group), matrix)

    def _add_matrix(self, columns: NDArray[np.intp], matrix: Matrix) -> None:
        rows, before = matrix.shape[1], self._counts[columns]
        lows, highs = matrix.min(axis=1), matrix.max(axis=1)
        span = highs.max().item() - lows.min().item() + 1
        if self._dtype is np.int64 and span <= rows:
            means, squares = self._count(columns, matrix, int(lows.min()), span)
        else:
            means, squares = self._go_through(columns, matrix)
        np.minimum(lows, self._lows[columns], out=lows, where=before > 0)
        np.maximum(highs, self._highs[columns], out=highs, where=before > 0)
        self._lows[columns], self._highs[columns] = lows, highs
        # Chan's update, which stays accurate for large values that differ little.
        shares, steps = rows / (before + rows), means - self._means[columns]
        self._squares[columns] += squares + steps * (steps * before * shares)
        self._means[columns] += steps * shares
        self._counts[columns] += rows

    def _go_through(
        self, columns: NDArray[np.intp], matrix: Matrix
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Note the distinct values. Gives the means, and the squares around them."""
        if self._dtype is np.float64:
            matrix += 0.0  # Makes -0.0 and 0.0 one value.
        hashes = mixed(matrix.view(np.uint64))
        for column, row in zip(columns.tolist(), hashes, strict=True):
            self._distinct[column].add(row)
        means = matrix.mean(axis=1)
        centred = matrix - means[:, None]
        return means, np.einsum("ij,ij->i", centred, centred)

    def _count(
        self, columns: NDArray[np.intp], matrix: Matrix, low: int, span: int
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """As `_go_through`, but quicker for integers in a narrow range."""
        offsets = np.arange(span)
        matrix += (np.arange(len(matrix)) * span - low)[:, None]  # Each its own bins.
        bins = np.bincount(matrix.ravel(), minlength=len(matrix) * span)
        counts = bins.reshape(len(matrix), span)
        hashes = mixed((offsets + low).view(np.uint64))
        for column, is_present in zip(columns.tolist(), counts > 0, strict=True):
            self._distinct[column].add(hashes[is_present])
        shifts = counts @ offsets / matrix.shape[1]
        return low + shifts, (counts * (offsets - shifts[:, None]) ** 2).sum(axis=1)

    def summary(self, column: int) -> Summary:
        count, squares = int(self._counts[column]), float(self._squares[column])
        return Summary(
            min(self._distinct[column].count(), count),
            self._lows[column].item(),
            self._highs[column].item(),
            float(self._means[column]),
            math.sqrt(squares / (count - 1)) if count > 1 else math.nan,
        )
