"""Columns without a name that are no data: a data frame's index, and side notes."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Literal

from app.tabular.columns import Column

type Extra = Literal["index", "notes"]

# What Covey, pandas, Spark and readr call a column that has no name.
_UNNAMED = re.compile(r"column_\d+|Unnamed: \d+(\.\d+)?|_c\d+|\.\.\.\d+")
_NEARLY_ALL = 0.95
_MOST_NOTES = 10


def unnamed_extras(columns: Sequence[Column], rows: int) -> dict[str, Extra]:
    first = list(takewhile(_is_unnamed, columns))
    if len(first) == len(columns):  # Without a header, only its values tell an index.
        is_index = len(columns) > 2 and _counts_rows(columns[0], rows)
        return {columns[0].name: "index"} if is_index else {}
    extras: dict[str, Extra] = {
        column.name: "notes"
        for column in filter(_is_unnamed, columns)
        if rows - column.missing <= min(_MOST_NOTES, rows // 4)
    }
    # Row numbers repeat in a frame that was joined from several, or sampled.
    for column in first:
        are_labels = column.holds_strings and column.distinct >= _NEARLY_ALL * rows
        if column.type == "integer" or are_labels:
            extras[column.name] = "index"
    return extras


def _is_unnamed(column: Column) -> bool:
    return bool(_UNNAMED.fullmatch(column.name))


def _counts_rows(column: Column, rows: int) -> bool:
    return (
        column.type == "integer"
        and (column.min, column.max) in ((0, rows - 1), (1, rows))
        and column.distinct >= _NEARLY_ALL * rows
    )
