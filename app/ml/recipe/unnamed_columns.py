"""Columns without a name that are no data: a data frame's index, and side notes."""

import re
from collections.abc import Sequence
from typing import Literal

from app.tabular.columns import Column

type Extra = Literal["index", "notes"]

# What Covey, pandas, Spark and readr call a column that has no name.
_UNNAMED = re.compile(r"column_\d+|Unnamed: \d+(\.\d+)?|_c\d+|\.\.\.\d+")
_NEARLY_ALL = 0.95
_MOST_NOTES = 10


def unnamed_extras(columns: Sequence[Column], rows: int) -> dict[str, Extra]:
    extras: dict[str, Extra] = {}
    if not all(map(_is_unnamed, columns)):
        few = min(_MOST_NOTES, rows // 4)
        unnamed = filter(_is_unnamed, columns)
        extras = {c.name: "notes" for c in unnamed if rows - c.missing <= few}
    if _starts_with_index(columns, rows):
        extras[columns[0].name] = "index"
    return extras


def _starts_with_index(columns: Sequence[Column], rows: int) -> bool:
    first, *others = columns
    if not _is_unnamed(first) or not others:
        return False
    if _is_unnamed(others[0]):  # Among other unnamed columns, only its values can tell.
        return len(others) > 1 and _counts_rows(first, rows)
    # Row numbers repeat in a frame that was joined from several, or sampled.
    are_labels = first.holds_strings and first.distinct >= _NEARLY_ALL * rows
    return first.type == "integer" or are_labels


def _is_unnamed(column: Column) -> bool:
    return bool(_UNNAMED.fullmatch(column.name))


def _counts_rows(column: Column, rows: int) -> bool:
    return (
        column.type == "integer"
        and (column.min, column.max) in ((0, rows - 1), (1, rows))
        and column.distinct >= _NEARLY_ALL * rows
    )
