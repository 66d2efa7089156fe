"""The table in a grid of cells that is held in memory, such as a sheet."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from app.tabular.earlier import EarlierFile
from app.tabular.faults import Faults
from app.tabular.options import ReadOptions
from app.tabular.parsing import text as texts
from app.tabular.parsing.cells import RawColumn
from app.tabular.readers.layout.footer import find_table_end
from app.tabular.readers.layout.header import find_table_start
from app.tabular.readers.layout.rows import HEAD_ROWS, TAIL_ROWS, TextRow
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

    def batch(chosen: texts.Indices) -> RawBatch:
        columns = [read_column(index, chosen) for index in range(grid.num_columns)]
        return RawBatch(columns, lambda row: f"row {chosen[row] + 1}")

    def read_all_but(count: int) -> Iterator[RawBatch]:
        kept, size = body[: len(body) - count], _BATCH_CELLS // grid.num_columns
        for first in range(0, len(kept), size):
            yield batch(kept[first : first + size])

    def batches() -> Iterator[RawBatch]:
        yield from read_all_but(len(tail) - end)
        faults.check()

    start = find_table_start(rows(indices[:HEAD_ROWS]), options, earlier, faults)
    body = indices[start.body :]
    tail = rows(body[-TAIL_ROWS:])
    end, notices = find_table_end(
        tail, grid.num_columns, options, earlier, faults, read_all_but
    )
    notices = start.notices + notices
    return RawTable(start.names, batches, start.options, notices, faults=faults)
