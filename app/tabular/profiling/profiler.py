"""Profiles of a table's columns, in memory that does not grow with its rows."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import Notice
from app.tabular.columns import Column, ColumnType, Profile, Spelling, TopValue
from app.tabular.parsing.arrow_types import ARROW_TYPES, COLUMN_TYPES, as_text
from app.tabular.parsing.cells import count_labels
from app.tabular.parsing.text import fold_text, quote, words_of
from app.tabular.profiling.counting import LabelCounts
from app.tabular.profiling.number_statistics import NumberStatistics, Summary
from app.tabular.profiling.words import Strings

# How many different values are kept to count them: in one column, and in all.
_MIN_KEPT, _MAX_KEPT, _KEPT_PER_TABLE = 1024, 100_000, 4_000_000
_LONGEST_TOP_VALUE = 1_000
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
        self.rows, self._schema = 0, schema
        self._kinds = kinds = [COLUMN_TYPES[kind] for kind in schema.types]
        self._missing, self._trues = [0] * len(schema), [0] * len(schema)
        kept = exact_up_to(len(schema))
        self._labels = {
            n: LabelCounts(kept) for n, kind in enumerate(kinds) if kind == "category"
        }
        floats = [n for n, kind in enumerate(kinds) if kind == "number"]
        wholes = [n for n, kind in enumerate(kinds) if kind in ("integer", "datetime")]
        # Nothing depends on just how many different fractions there are.
        few = max(kept // 10, _MIN_KEPT)
        self._numbers = [
            (
                floats,
                NumberStatistics(len(floats), np.float64, few, min(kept, 4 * few)),
            ),
            (wholes, NumberStatistics(len(wholes), np.int64, kept, kept)),
        ]

    def add(self, table: pa.Table) -> None:
        for batch in filter(len, table.to_batches()):
            self.rows += len(batch)
            arrays = batch.columns
            for index, array in enumerate(arrays):
                self._missing[index] += array.null_count
                if self._kinds[index] == "boolean":
                    self._trues[index] += array.true_count
            for index, labels in self._labels.items():
                labels.add(*count_labels(arrays[index]))
            for indices, statistics in self._numbers:
                if indices:
                    statistics.add([arrays[index] for index in indices])

    def labels(self, index: int) -> LabelCounts:
        """The counts of the labels in the category column at this index."""
        return self._labels[index]

    def profile(
        self,
        spellings: Sequence[Spelling] = (),
        chosen_types: Mapping[str, ColumnType] | None = None,
    ) -> Profile:
        """Whether strings are a category or text is inferred, unless it was chosen."""
        numbers = {
            index: statistics.summary(place)
            for indices, statistics in self._numbers
            for place, index in enumerate(indices)
        }
        columns, warnings = [], list[Notice]()
        for index, name in enumerate(self._schema.names):
            kind, missing = self._kinds[index], self._missing[index]
            count, facts = self.rows - missing, dict[str, Any](type=kind)
            if kind == "category":
                chosen = (chosen_types or {}).get(name)
                facts |= _describe_labels(self._labels[index], count, chosen)
            elif kind == "boolean":
                facts |= _describe_booleans(self._trues[index], count)
            elif count:
                facts |= _describe_numbers(numbers[index], kind)
            spelling = spellings[index] if spellings else Spelling()
            column = Column(name=name, missing=missing, spelling=spelling, **facts)
            columns.append(column)
            if column.type == "category":
                warnings += _similar_categories(name, self._labels[index])
            elif kind in ("integer", "number") and count:
                warnings += _date_serials(name, numbers[index])
        return Profile(rows=self.rows, columns=columns, warnings=warnings)


def _describe_labels(
    labels: LabelCounts, count: int, chosen: ColumnType | None
) -> dict[str, Any]:
    distinct = min(labels.distinct(), count)
    if (chosen or Strings(labels.sample(), distinct, count).kind) == "text":
        return {"type": "text", "distinct": distinct}
    if not count or not labels.is_exact:
        return {"distinct": distinct}
    counts = pa.table(labels.totals(), names=["value", "count"])
    order = [("count", "descending"), ("value", "ascending")]
    top = counts.take(pc.select_k_unstable(counts, _TOP_VALUES, order))
    short = [t for t in top.to_pylist() if len(t["value"]) <= _LONGEST_TOP_VALUE]
    return {"distinct": distinct, "top": short}


def _describe_booleans(trues: int, count: int) -> dict[str, Any]:
    counts = Counter({False: count - trues, True: trues})
    top = [TopValue(value=value, count=n) for value, n in counts.most_common() if n]
    return {"distinct": len(top), "top": top}


def _describe_numbers(summary: Summary, kind: ColumnType) -> dict[str, Any]:
    distinct, low, high, mean, std = summary
    if kind == "datetime":
        first, last = as_text(pa.array([low, high], ARROW_TYPES[kind])).to_pylist()
        return {"distinct": distinct, "min": first, "max": last}
    return {
        "distinct": distinct,
        "min": low + 0,  # Never -0.0.
        "max": high + 0,
        "mean": mean if math.isfinite(mean) else None,
        "std": std if math.isfinite(std) else None,
    }


def _date_serials(name: str, summary: Summary) -> list[Notice]:
    """A notice of numbers that may be dates which lost their format."""
    earliest, latest = _LIKELY_SERIALS
    if not earliest <= summary.low <= summary.high <= latest:
        return []
    if not _DATE_LIKE_NAME.search(" ".join(words_of(name))):
        return []
    first = date(1899, 12, 30) + timedelta(summary.low)
    message = (
        f"Column {quote(name)} is read as numbers, but they may be a spreadsheet's "
        f"dates: {summary.low:g} would be {first}. If so, format the cells as dates "
        "and save the file again, so that models get their months and weekdays."
    )
    return [Notice(code="date_serials", message=message, column=name)]


def _similar_categories(name: str, labels: LabelCounts) -> list[Notice]:
    """A notice of categories that differ only in case, width or a full stop."""
    if labels.distinct() > _MAX_COMPARED:
        return []
    groups = defaultdict(list)
    for value in sorted(labels.totals()[0].to_pylist()):
        groups[fold_text(value)].append(value)
    alike = next(
        (group for key, group in groups.items() if group[1:] and key[1:]), None
    )
    if alike is None:
        return []
    message = (
        f"Column {quote(name)} has both {quote(alike[0])} and {quote(alike[1])}, "
        "which are kept as different categories."
    )
    return [Notice(code="similar_categories", message=message, column=name)]
