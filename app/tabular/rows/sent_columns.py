"""A request's columns as they were sent: its ids, and the labels that a model lacks."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from app.tabular.parsing.arrow_types import as_text
from app.tabular.parsing.cells import Cells, RawColumn
from app.tabular.parsing.errors import BadCellError
from app.tabular.parsing.text import normalize

# Gives the column of a name, or None if the request has none.
type SentColumns = Callable[[str], RawColumn | None]


def nothing_sent(name: str) -> None:
    return None


def from_records(rows: list[dict[str, Any]], name: str) -> RawColumn | None:
    if name not in rows[0]:
        keys = list(rows[0])
        if (index := _find(name, keys)) is not None:
            name = keys[index]
        elif not any(name in row for row in rows):
            return None
    return [row.get(name) for row in rows]


def from_lists(
    header: Sequence[str], data: list[list[Any]], name: str
) -> RawColumn | None:
    index = _find(name, header)
    return None if index is None else [row[index] for row in data]


def from_columns(
    header: Sequence[str], columns: Sequence[Any] | NDArray[Any], name: str
) -> RawColumn | None:
    if (index := _find(name, header)) is None:
        return None
    column = columns[index]
    return pa.array(column) if isinstance(column, np.ndarray) else column


def from_parts(parts: Sequence[SentColumns], name: str) -> RawColumn | None:
    """Of one table's batches."""
    columns = [column for sent in parts if (column := sent(name)) is not None]
    return pa.concat_arrays(list(map(text_of, columns))) if columns else None


def text_of(column: RawColumn) -> pa.Array:
    """Normalized strings. Cells that are not single values are null."""
    try:
        cells = Cells(column)
        return as_text(cells.array) if cells.native else cells.text
    except BadCellError:
        return pa.nulls(len(column), pa.string())


def _find(name: str, header: Sequence[str]) -> int | None:
    if name in header:
        return header.index(name)
    folded = [normalize(each).casefold() for each in header]
    name = name.casefold()
    return folded.index(name) if folded.count(name) == 1 else None
