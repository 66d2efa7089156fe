"""The table in a grid of cells that is held in memory, such as a sheet."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from app.tabular.earlier import EarlierFile
from app.tabular.faults import Faults
from app.tabular.options import ReadOptions
from app.tabular.parsing import text as texts
from app.tabular.parsing.cells import RawColumn
from app.tabular.readers.layout import (
    HEAD_ROWS,
    TAIL_ROWS,
    TextRow,
    find_table_end,
    find_table_start,
)
from app.tabular.readers.source import RawBatch, RawTable

_BATCH_CELLS = 1 << 20


def open_grid(
    grid: pa.RecordBatch,
    read_column: Callable[[int, texts.Indices], RawColumn],
    options: ReadOptions,
    earlier: EarlierFile,
    faults: Faults,
) -> RawTable:
    """`grid` has every cell as text. `read_column` gives a column's exact cells.

    It is asked only for the table's rows, and may add to `faults`.
    """
    filled = np.zeros(grid.num_rows, np.bool_)
    for column in grid.columns:
        filled |= texts.present(texts.normalize_array(column))
    filled[: options.skip_rows or 0] = False
    indices = np.flatnonzero(filled)

    def rows(chosen: texts.Indices) -> list[TextRow]:
        lists = (column.fill_null("").to_pylist() for column in grid.take(chosen))
        return [
            TextRow(index + 1, list(row), index > 0 and not filled[index - 1])
            for index, row in zip(
                chosen.tolist(), zip(*lists, strict=True), strict=True
            )
        ]

    head = rows(indices[:HEAD_ROWS])
    start = find_table_start(head, options, earlier.required)
    indices = indices[start.index + start.has_header :]
    tail = rows(indices[-TAIL_ROWS:])
    end, notices = find_table_end(tail, grid.num_columns, options)
    indices = indices[: len(indices) - len(tail) + end]

    def batch(chosen: texts.Indices) -> RawBatch:
        columns = [read_column(index, chosen) for index in range(grid.num_columns)]
        return RawBatch(columns, lambda row: f"row {chosen[row] + 1}")

    def batches() -> Iterator[RawBatch]:
        size = _BATCH_CELLS // grid.num_columns
        for first in range(0, len(indices), size):
            yield batch(indices[first : first + size])
        faults.check()

    first = head[start.index]
    found = {"header": start.has_header, "skip_rows": first.line - 1}
    return RawTable(
        first.cells if start.has_header else [""] * grid.num_columns,
        batches,
        options.model_copy(update=found),
        start.notices + notices,
        faults=faults,
    )
