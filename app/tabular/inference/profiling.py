"""Profiles of a table's columns, in memory that does not grow with its rows."""

import math
import re
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from app.errors import Notice
from app.tabular.columns import Column, ColumnType, Profile, Spelling, TopValue
from app.tabular.inference.words import SAMPLED_VALUES, Strings, spread_sample
from app.tabular.parsing.arrow_types import COLUMN_TYPES, as_text
from app.tabular.parsing.text import fold_text, quote, words_of

# How many different values are kept to count them: in one column, and in all.
_MIN_KEPT, _MAX_KEPT, _KEPT_PER_TABLE = 1024, 100_000, 4_000_000
# Once a count is an estimate, this many hashes keep it within about 1%.
_KEPT_FOR_ESTIMATES = 16_384
_TOP_VALUES = 10
_MAX_COMPARED = 1000
_LIKELY_SERIALS = 10_000, 60_000  # The days of 1927 to 2064.
_DATE_LIKE_NAME = re.compile(
    r"\b(dates?|datum|fecha|day|datetime|timestamp|dob|born|birth(day|date)?|signup"
    r"|joined|created|updated)\b| (at|on)$"
)


def exact_up_to(columns: int) -> int:
    """How many different values are counted exactly, in a table of this width."""
    return min(max(_KEPT_PER_TABLE // columns, _MIN_KEPT), _MAX_KEPT)


class Profiler:
    """Takes a typed table a part at a time, and describes its columns."""

    def __init__(self, schema: pa.Schema) -> None:
        kept = exact_up_to(len(schema))
        self._statistics = [_ColumnStatistics(field, kept) for field in schema]
        self.rows = 0

    def add(self, table: pa.Table) -> None:
        self.rows += len(table)
        for statistics, column in zip(self._statistics, table.columns, strict=True):
            for chunk in column.chunks:
                statistics.add(chunk)

    def profile(
        self,
        spellings: Sequence[Spelling] = (),
        chosen_types: Mapping[str, ColumnType] | None = None,
    ) -> Profile:
        """Whether strings are a category or text is inferred, unless it was chosen."""
        spellings = spellings or [Spelling()] * len(self._statistics)
        columns = [
            each.column(spelling, (chosen_types or {}).get(each.field.name))
            for each, spelling in zip(self._statistics, spellings, strict=True)
        ]
        return Profile(
            rows=self.rows,
            columns=columns,
            warnings=[
                notice
                for statistics, column in zip(self._statistics, columns, strict=True)
                if column.type != "text"
                for notice in statistics.notices()
            ],
        )


class _DistinctCounter:
    """Counts distinct 64-bit values with a k-minimum-values (KMV) sketch.

    The hash is a bijection, so the count is exact up to `kept` values. Above that, the
    density of the k smallest hashes gives an estimate with relative error 1/sqrt(k).
    """

    def __init__(self, kept: int) -> None:
        self._exact = self._kept = kept
        self._parts: list[NDArray[np.uint64]] = [np.empty(0, np.uint64)]
        self._unmerged = 0
        self._ceiling: int | None = None

    def add(self, values: NDArray[np.uint64]) -> None:
        hashes: NDArray[np.uint64] = values >> np.uint64(32)
        hashes ^= values
        hashes *= 0xBF58476D1CE4E5B9
        hashes ^= hashes >> 29
        hashes *= 0x94D049BB133111EB
        if self._ceiling is not None:
            hashes = hashes.compress(hashes < self._ceiling)
        self._parts.append(hashes)
        self._unmerged += len(hashes)
        if self._unmerged > self._kept:
            self._merge()

    def _merge(self) -> None:
        hashes = np.concatenate(self._parts)
        hashes.sort()
        is_new = np.ones(len(hashes), np.bool_)
        np.not_equal(hashes[1:], hashes[:-1], is_new[1:])
        hashes = hashes.compress(is_new)
        if len(hashes) > self._kept:
            self._kept = min(self._kept, _KEPT_FOR_ESTIMATES)
            self._ceiling = int(hashes[self._kept])
        self._parts, self._unmerged = [hashes[: self._kept].copy()], 0

    def count(self) -> int:
        self._merge()
        if self._ceiling is None:
            return len(self._parts[0])
        return max(self._exact + 1, self._kept * 2**64 // self._ceiling)


class _ColumnStatistics:
    """One column's running statistics."""

    def __init__(self, field: pa.Field, kept: int) -> None:
        self.field, self.kept = field, kept
        self.kind = COLUMN_TYPES[field.type]
        self.missing = self.count = 0
        # Nothing depends on just how many different fractions there are.
        few = max(kept // 10, _MIN_KEPT)
        self.distinct = _DistinctCounter(few if self.kind == "number" else kept)
        self.low: float = math.inf
        self.high: float = -math.inf
        self.mean = self.squares = 0.0
        # Each value with its count, until there are too many values.
        self.counts: list[pa.Table] | None = []
        self.strings: list[str] = []  # some of the distinct ones

    def add(self, array: pa.Array) -> None:
        self.missing += array.null_count
        if array.null_count:
            array = array.drop_null()
        if not len(array):
            return
        if self.kind == "boolean":
            self._add_labels(array.dictionary_encode())
        elif self.kind == "category":
            self._add_labels(array)
        elif self.kind == "number":
            self._add_values(array.to_numpy() + 0.0)  # Makes -0.0 and 0.0 one value.
        else:
            self._add_values(array.view(pa.int64()).to_numpy())
        self.count += len(array)

    def _add_values(self, values: NDArray[np.float64] | NDArray[np.int64]) -> None:
        low, high = values.min().item(), values.max().item()
        self.low, self.high = min(self.low, low), max(self.high, high)
        distinct: NDArray[np.number] = values
        if self.kind == "integer" and high - low < len(values):
            distinct = (
                np.flatnonzero(np.bincount(np.asarray(values - low, np.int64))) + low
            )
        self.distinct.add(distinct.view(np.uint64))
        with np.errstate(over="ignore", invalid="ignore"):
            mean = float(values.mean())
            centred = values - mean
            squares = float(np.einsum("i,i", centred, centred))
        # Chan's update, which stays accurate for large values that differ little.
        share = len(values) / (self.count + len(values))
        step = mean - self.mean
        self.squares += squares + step * (step * self.count * share)
        self.mean += step * share

    def _add_labels(self, array: pa.Array) -> None:
        counts = np.bincount(array.indices.to_numpy(), minlength=len(array.dictionary))
        values = array.dictionary.filter(counts > 0)
        if self.kind == "category" and len(self.strings) < SAMPLED_VALUES:
            self.strings += spread_sample(values)
        if self.counts is not None:
            self.counts.append(pa.table({"value": values, "count": counts[counts > 0]}))
            if sum(map(len, self.counts[1:])) <= self.kept:
                return
            merged = self._merged_counts()
            if len(merged) <= self.kept:
                return
            values, self.counts = merged["value"], None
        checksums = map(zlib.crc32, values.cast(pa.binary()).to_pylist())
        self.distinct.add(np.fromiter(checksums, np.uint64, len(values)))

    def _merged_counts(self) -> pa.Table:
        assert self.counts
        if len(self.counts) > 1:
            table = pa.concat_tables(self.counts)
            encoded = table["value"].combine_chunks().dictionary_encode()
            sums = np.bincount(encoded.indices.to_numpy(), table["count"].to_numpy())
            self.counts = [
                pa.table({"value": encoded.dictionary, "count": sums.astype(np.int64)})
            ]
        return self.counts[0]

    def column(self, spelling: Spelling, chosen_type: ColumnType | None) -> Column:
        column = Column(
            name=self.field.name,
            type=self.kind,
            missing=self.missing,
            spelling=spelling,
        )
        summary: dict[str, object] = {
            "distinct": min(self.distinct.count(), self.count)
        }
        if self.counts:
            counts = self._merged_counts()
            order = [("count", "descending"), ("value", "ascending")]
            top = counts.take(pc.select_k_unstable(counts, _TOP_VALUES, order))
            summary["distinct"] = len(counts)
            summary["top"] = tuple(TopValue(**row) for row in top.to_pylist())
        elif self.count and self.kind == "datetime":
            ends = as_text(pa.array([self.low, self.high], self.field.type))
            summary["min"], summary["max"] = ends.to_pylist()
        elif self.count and self.kind != "category":
            std = (
                math.sqrt(self.squares / (self.count - 1))
                if self.count > 1
                else math.nan
            )
            summary["min"], summary["max"] = self.low, self.high
            summary["mean"] = self.mean if math.isfinite(self.mean) else None
            summary["std"] = std if math.isfinite(std) else None
        column = column.model_copy(update=summary)
        if self.kind != "category":
            return column
        strings = Strings(self.strings, column.distinct, self.count)
        if (chosen_type or strings.kind) != "text":
            return column
        return column.model_copy(update={"type": "text", "top": ()})

    def notices(self) -> list[Notice]:
        if self.kind in ("integer", "number"):
            return self._date_serials()
        return self._similar_categories() if self.kind == "category" else []

    def _date_serials(self) -> list[Notice]:
        """A notice of numbers that may be dates which lost their format."""
        name, (earliest, latest) = self.field.name, _LIKELY_SERIALS
        is_dated = _DATE_LIKE_NAME.search(" ".join(words_of(name)))
        if not (earliest <= self.low <= self.high <= latest and is_dated):
            return []
        first = date(1899, 12, 30) + timedelta(self.low)
        message = (
            f"Column {quote(name)} is read as numbers, but they may be a spreadsheet's "
            f"dates: {self.low:g} would be {first}. If so, format the cells as dates "
            "and save the file again, so that models get their months and weekdays."
        )
        return [Notice(code="date_serials", message=message, column=name)]

    def _similar_categories(self) -> list[Notice]:
        """A notice of categories that differ only in case, width or a full stop."""
        if not self.counts or len(self.counts[0]) > _MAX_COMPARED:
            return []
        groups = defaultdict(list)
        for value in self.counts[0]["value"].to_pylist():
            groups[fold_text(value)].append(value)
        alike = next(
            (group for key, group in groups.items() if group[1:] and key[1:]), None
        )
        if alike is None:
            return []
        name = self.field.name
        message = (
            f"Column {quote(name)} has both {quote(alike[0])} and {quote(alike[1])}, "
            "which are kept as different categories."
        )
        return [Notice(code="similar_categories", message=message, column=name)]
