"""Out-of-bag aggregation: each row is scored by the members that never drew it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from app.ml.arrays import Bools, Floats2D, Ints
from app.ml.kernels.combining import weighted_median
from app.ml.plan.combining import one_hot_votes

type Aggregation = Literal["mean", "vote", "median"]


def never_drew(drawn: Iterable[NDArray[np.uint8]], positions: Ints) -> Iterator[Bools]:
    """For each member's packed bits, which of these positions it left out."""
    byte, bit = positions >> 3, (128 >> (positions & 7)).astype(np.uint8)
    return (bits[byte] & bit == 0 for bits in drawn)


class PartialVotes:
    """Combines members that each score only some rows. `shape` is (rows, outputs).

    The last of `sizes` must be at least the number of members.
    """

    def __init__(
        self, shape: tuple[int, int], sizes: Sequence[int], aggregation: Aggregation
    ) -> None:
        self._sizes, self._aggregation = sizes, aggregation
        self._voters = np.zeros(shape[0], np.int64)
        if aggregation == "median":  # each row's outputs, in order
            self._outputs = np.full((shape[0], sizes[-1]), np.nan)
        else:  # their sums between one size and the next
            self._sums = np.zeros((len(sizes), *shape))

    def add(self, rows: Ints | slice, outputs: Floats2D) -> None:
        """The next member's outputs for these rows."""
        if self._aggregation == "vote":
            outputs = one_hot_votes(outputs)
        if self._aggregation == "median":
            places = np.arange(len(self._voters))[rows]
            self._outputs[places, self._voters[rows]] = outputs[:, 0]
        elif len(self._sizes) == 1:
            self._sums[0][rows] += outputs
        else:
            stage = np.searchsorted(self._sizes, self._voters[rows], side="right")
            self._sums[stage, rows] += outputs
        self._voters[rows] += 1

    def stages(self, scale: float = 1.0) -> list[Floats2D]:
        """For each size k, each row's outputs from its first k members; NaN if none.

        A mean or a vote is multiplied by `scale`.
        """
        if self._aggregation == "median":
            return [
                weighted_median(np.ascontiguousarray(self._outputs[:, :k]), np.ones(k))
                for k in self._sizes
            ]
        voters = np.where(self._voters > 0, self._voters, np.nan)[:, None]
        sums = zip(self._sums.cumsum(axis=0) * scale, self._sizes, strict=True)
        return [total / np.minimum(voters, size) for total, size in sums]
