"""The Parquet files of kept predictions and outcomes. Each is of one model version.

A file is alone in its folder, and never changes. Small ones are merged into new ones.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from app.errors import FileMissingError, Notice
from app.ml.arrays import Floats2D
from app.storage.store import Store
from app.tabular.parsing.cells import RawColumn
from app.tabular.rows.sent_columns import text_of
from app.tabular.stored import row_groups

KEPT = "kept.parquet"
# Of a job's folder's name, for the folder of the predictions that the job keeps.
JOB_SUFFIX = "_kept"

Kind = Literal["predictions", "outcomes"]

TIME = pa.timestamp("us")  # in UTC
_NUMBERS = pa.large_list(pa.float64())
_PREDICTION = {"id": pa.string(), "predicted_at": TIME, "outputs": _NUMBERS}
SCHEMAS: dict[Kind, pa.Schema] = {
    "predictions": pa.schema(
        _PREDICTION
        | {
            # These two are null unless the row is kept whole.
            "values": _NUMBERS,  # as in `Rows`
            "sent": pa.string(),  # JSON of the cells that `values` cannot give back
        }
    ),
    "outcomes": pa.schema(
        _PREDICTION
        | {
            "target": pa.float64(),  # a number, or a class's place
            "label": pa.string(),  # the outcome as text
            "received_at": TIME,
            # When any version had last scored this id, as the outcome came.
            "last_scored_at": TIME,
        }
    ),
}
_MOST_GATHERED_BYTES = 128 * 2**20
PREDICTION_COLUMNS = list(_PREDICTION)


@dataclass(frozen=True)
class NewFile:
    kind: Kind
    rows: int
    size_bytes: int


class Writer:
    """Writes the one file of a scratch folder."""

    def __init__(self, folder: Path, kind: Kind) -> None:
        self._path, self._kind, self._rows = folder / KEPT, kind, 0
        # Statistics would only take time, as every reader wants every row group.
        self._file = pq.ParquetWriter(
            self._path,
            SCHEMAS[kind],
            compression="zstd",
            use_dictionary=False,
            write_statistics=False,
        )

    def add(self, tables: Iterable[pa.Table]) -> None:
        for group in row_groups(b for table in tables for b in table.to_batches()):
            self._file.write_table(group)
            self._rows += len(group)

    def close(self) -> None:
        self._file.close()

    def finish(self) -> NewFile:
        self.close()
        return NewFile(self._kind, self._rows, self._path.stat().st_size)


def write(folder: Path, kind: Kind, tables: Iterable[pa.Table]) -> NewFile:
    with closing(Writer(folder, kind)) as writer:
        writer.add(tables)
        return writer.finish()


class Reader:
    """Skips and notes the files that are gone or damaged, so the rest still count."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.unreadable: set[str] = set()

    def read(
        self, folders: Iterable[str], columns: Sequence[str] | None = None
    ) -> Iterator[pa.Table]:
        """The files' rows in order, in pieces of a few megabytes."""
        return row_groups(
            b for folder in folders for b in self._batches(folder, columns)
        )

    @property
    def warnings(self) -> list[Notice]:
        if not self.unreadable:
            return []
        message = (
            f"{len(self.unreadable):,} kept files are missing "
            f"or damaged, such as '{min(self.unreadable)}', and were left out."
        )
        return [Notice(code="unreadable_files", message=message)]

    def _batches(
        self, folder: str, columns: Sequence[str] | None
    ) -> Iterator[pa.RecordBatch]:
        with ExitStack() as stack:
            try:
                path = stack.enter_context(self.store.open(folder, KEPT))
            except FileMissingError:
                self.unreadable.add(folder)
                return
            try:
                file = stack.enter_context(pq.ParquetFile(path))
                for group in range(file.num_row_groups):
                    table = file.read_row_group(group, columns, use_threads=False)
                    yield from table.to_batches()
            except pa.ArrowInvalid, OSError:
                self.unreadable.add(folder)


def gathered(pieces: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    """Pieces of about so many rows, since each lookup among keys hashes them anew."""
    waiting: list[pa.Table] = []
    count = size = 0
    for piece in pieces:
        waiting.append(piece)
        count, size = count + len(piece), size + piece.nbytes
        if count >= rows or size >= _MOST_GATHERED_BYTES:
            yield pa.concat_tables(waiting)
            waiting, count, size = [], 0, 0
    if waiting:
        yield pa.concat_tables(waiting)


def ids_of(column: RawColumn) -> pa.Array:
    """As text, in which 17, "17" and "17.0" are the same id."""
    ids = text_of(column)
    if pc.any(pc.ends_with(ids, ".0")).as_py():
        return pc.replace_substring_regex(ids, r"^(-?[0-9]+)\.0$", r"\1")
    return ids


def as_lists(matrix: Floats2D) -> pa.Array:
    offsets = np.arange(len(matrix) + 1) * matrix.shape[1]
    return pa.LargeListArray.from_arrays(offsets, matrix.ravel())


def as_matrix(lists: pa.ChunkedArray, width: int) -> Floats2D:
    return np.array(pc.list_flatten(lists)).reshape(-1, width)


def keys_of(ids: pa.ChunkedArray, times: pa.ChunkedArray) -> pa.ChunkedArray:
    """One text for each pair, since Arrow's joins cannot carry columns of lists."""
    return pc.binary_join_element_wise(
        ids, times.cast(pa.int64()).cast(pa.string()), " "
    )
