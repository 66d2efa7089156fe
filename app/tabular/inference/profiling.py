"""Profiles of a table's columns, in memory that does not grow with its rows."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from app.errors import Notice
from app.tabular.columns import Column, ColumnType, Profile, Spelling, TopValue
from app.tabular.inference.counting import DistinctCounter, LabelCounts
from app.tabular.inference.words import Strings
from app.tabular.parsing.arrow_types import COLUMN_TYPES, as_text
from app.tabular.parsing.cells import count_labels
from app.tabular.parsing.text import fold_text, quote, words_of

# How many different values are kept to count them: in one column, and in all.
_MIN_KEPT, _MAX_KEPT, _KEPT_PER_TABLE = 1024, 100_000, 4_000_000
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

    def labels(self, index: int) -> LabelCounts:
        """Of a category."""
        return self._statistics[index].labels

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


class _ColumnStatistics:
    """One column's running statistics."""

    def __init__(self, field: pa.Field, kept: int) -> None:
        self.field, self.kept = field, kept
        self.kind = COLUMN_TYPES[field.type]
        self.missing = self.count = 0
        # Nothing depends on just how many different fractions there are.
        few = max(kept // 10, _MIN_KEPT)
        self.distinct = DistinctCounter(few if self.kind == "number" else kept)
        self.low: float = math.inf
        self.high: float = -math.inf
        self.mean = self.squares = 0.0
        self.trues = 0

    @cached_property
    def labels(self) -> LabelCounts:
        return LabelCounts(self.kept)

    def add(self, array: pa.Array) -> None:
        self.missing += array.null_count
        if array.null_count:
            array = array.drop_null()
        if not len(array):
            return
        if self.kind == "boolean":
            self.trues += array.true_count
        elif self.kind == "category":
            self.labels.add(*count_labels(array))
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

    def column(self, spelling: Spelling, chosen_type: ColumnType | None) -> Column:
        kind: ColumnType = self.kind
        summary: dict[str, Any]
        if kind == "category":
            distinct = min(self.labels.distinct(), self.count)
            strings = (
                chosen_type or Strings(self.labels.sample(), distinct, self.count).kind
            )
            kind = "text" if strings == "text" else kind
            summary = {
                "distinct": distinct,
                "top": () if kind == "text" else self._top(),
            }
        elif kind == "boolean":
            counts = Counter({False: self.count - self.trues, True: self.trues})
            top = [TopValue(value=v, count=n) for v, n in counts.most_common() if n]
            summary = {"distinct": len(top), "top": top}
        else:
            summary = {
                "distinct": min(self.distinct.count(), self.count),
                **self._range(),
            }
        name, missing = self.field.name, self.missing
        return Column(
            name=name, type=kind, missing=missing, spelling=spelling, **summary
        )

    def _top(self) -> list[TopValue]:
        if not self.count or not self.labels.is_exact:
            return []
        counts = pa.table(self.labels.totals(), names=["value", "count"])
        order = [("count", "descending"), ("value", "ascending")]
        top = counts.take(pc.select_k_unstable(counts, _TOP_VALUES, order))
        return [TopValue(**row) for row in top.to_pylist()]

    def _range(self) -> dict[str, Any]:
        if not self.count:
            return {}
        if self.kind == "datetime":
            ends = as_text(pa.array([self.low, self.high], self.field.type))
            return dict(zip(("min", "max"), ends.to_pylist(), strict=True))
        std = math.sqrt(self.squares / (self.count - 1)) if self.count > 1 else math.nan
        return {
            "min": self.low,
            "max": self.high,
            "mean": self.mean if math.isfinite(self.mean) else None,
            "std": std if math.isfinite(std) else None,
        }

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
        if self.labels.distinct() > _MAX_COMPARED:
            return []
        groups = defaultdict(list)
        for value in sorted(self.labels.totals()[0].to_pylist()):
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
