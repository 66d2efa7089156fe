"""Counting a column's different values, in memory that does not grow with its rows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from app.tabular.parsing.hashing import Hashes, hash_strings
from app.tabular.profiling.words import SAMPLED_VALUES, spread_sample

# Once a count is an estimate, this many hashes keep it within about 1%.
_KEPT_FOR_ESTIMATES = 16_384


def sorted_distinct(parts: list[Hashes]) -> Hashes:
    """Several times as quick as `np.unique`."""
    hashes = np.concatenate(parts)
    hashes.sort()
    is_new = np.ones(len(hashes), np.bool_)
    np.not_equal(hashes[1:], hashes[:-1], is_new[1:])
    return hashes.compress(is_new)


class DistinctCounter:
    """Counts distinct 64-bit hashes with a k-minimum-values (KMV) sketch.

    The count is exact up to `kept` of them. Above that, the density of the k smallest
    gives an estimate with relative error 1/sqrt(k).
    """

    def __init__(self, kept: int, room: int = 0) -> None:
        """With `room` for more unsorted hashes than `kept`, it sorts less often."""
        self._exact = self._kept = kept
        self._parts: list[Hashes] = [np.empty(0, np.uint64)]
        self._unmerged, self._room = 0, room or kept
        self._ceiling: int | None = None

    def add(self, hashes: Hashes) -> None:
        if self._ceiling is not None:
            hashes = hashes.compress(hashes < self._ceiling)
        self._parts.append(hashes)
        self._unmerged += len(hashes)
        if self._unmerged > self._room:
            self._merge()

    def _merge(self) -> None:
        hashes = sorted_distinct(self._parts)
        if len(hashes) > self._kept:
            self._kept = min(self._kept, _KEPT_FOR_ESTIMATES)
            self._ceiling = int(hashes[self._kept])
        self._parts, self._unmerged = [hashes[: self._kept].copy()], 0

    def count(self) -> int:
        self._merge()
        if self._ceiling is None:
            return len(self._parts[0])
        return max(self._exact + 1, self._kept * 2**64 // self._ceiling)


class LabelCounts:
    """How many rows have each label, until there are more than `kept` labels.

    From then on it has an estimate of their number, and a sample of them.
    """

    def __init__(self, kept: int) -> None:
        self._kept, self._unmerged = kept, 0
        self._parts = [(pa.array([], pa.string()), np.empty(0, np.int64))]
        self._estimate: DistinctCounter | None = None
        self._sample: dict[str, int] = {}  # Those with the smallest hashes.
        # The changes of case that leave every label as it is.
        self._cases = [pc.utf8_lower, pc.utf8_upper, pc.utf8_title]

    def add(self, labels: pa.Array, counts: NDArray[np.int64]) -> None:
        """`labels` are distinct."""
        if self._estimate is None:
            self._parts.append((labels, counts))
            self._unmerged += len(labels)
            if self._unmerged > self._kept:
                self._merge()
        elif len(labels):
            self._add_to_estimate(self._estimate, labels)

    def _merge(self) -> None:
        if self._unmerged:
            labels, counts = zip(*self._parts, strict=True)
            encoded = pa.concat_arrays(labels).dictionary_encode()
            sums = np.bincount(encoded.indices.to_numpy(), np.concatenate(counts))
            self._parts, self._unmerged = (
                [(encoded.dictionary, sums.astype(np.int64))],
                0,
            )
        if self._estimate is None and len(self._parts[0][0]) > self._kept:
            self._estimate = DistinctCounter(self._kept)
            self._add_to_estimate(self._estimate, self._parts.pop()[0])

    def _add_to_estimate(self, estimate: DistinctCounter, labels: pa.Array) -> None:
        hashes = hash_strings(labels)
        estimate.add(hashes)
        rows = np.argpartition(hashes, min(SAMPLED_VALUES, len(hashes) - 1))[
            :SAMPLED_VALUES
        ]
        self._sample.update(
            zip(labels.take(rows).to_pylist(), hashes[rows].tolist(), strict=True)
        )
        smallest = sorted(self._sample.items(), key=lambda item: item[1])
        self._sample = dict(smallest[:SAMPLED_VALUES])
        self._cases = [case for case in self._cases if case(labels).equals(labels)]

    @property
    def is_exact(self) -> bool:
        self._merge()
        return self._estimate is None

    @property
    def have_one_case(self) -> bool:
        """Of labels past counting: whether all are like `ab`, `AB`, or `Ab`."""
        return bool(self._cases)

    def totals(self) -> tuple[pa.Array, NDArray[np.int64]]:
        """The labels and their counts, if `is_exact`."""
        self._merge()
        return self._parts[0]

    def distinct(self) -> int:
        self._merge()
        return self._estimate.count() if self._estimate else len(self._parts[0][0])

    def sample(self) -> list[str]:
        """The same, in whatever order the rows came."""
        return spread_sample(self.totals()[0]) if self.is_exact else list(self._sample)
