"""Reads a stored dataset for scoring, in one pass over one of its two files.

A model reads cells by the types and spellings of its training table, and an upload was
typed by its own. Where the two agree, the typed Parquet file gives the same input as
the uploaded file would, much faster. Elsewhere only the uploaded text will do: a level
`1.50` of the model's is lost in a column that was stored as numbers.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from app.errors import InvalidInputError
from app.tabular.columns import Column, Profile, Spelling
from app.tabular.fields import Field
from app.tabular.parsing.cells import Cells
from app.tabular.parsing.errors import BadCellError
from app.tabular.readers.formats import open_table
from app.tabular.readers.source import RawBatch, unique_names
from app.tabular.rows.file_rows import read_raw_table
from app.tabular.rows.reader import RowReader, Rows
from app.tabular.stored import StoredTable

# The model's input for some rows, and the same rows of the columns to keep, as stored.
type RowsAndKept = tuple[Rows, dict[str, pa.Array]]

_NUMERIC, _STRINGS = {"integer", "number"}, {"category", "text"}
# Scoring repeats these warnings of an upload's, and only the file's reader makes them.
_READER_WARNINGS = {"skipped_lines", "skipped_empty_rows", "skipped_column"}


def stored_table_suffices(fields: Sequence[Field], profile: Profile) -> bool:
    """Whether `read_stored` gives the rows and warnings that `read_original` would."""
    columns = {column.name: column for column in profile.columns}
    missing = set(profile.options.missing)
    return _READER_WARNINGS.isdisjoint(w.code for w in profile.warnings) and all(
        field.name in columns
        and missing.issuperset(field.spelling.missing)
        and _is_read_alike(field, columns[field.name])
        for field in fields
    )


def read_stored(
    fields: Sequence[Field], table: StoredTable, keep: Sequence[str]
) -> Iterator[RowsAndKept]:
    """Read the typed table. Check `stored_table_suffices` first."""
    # The spellings were applied when the table was stored.
    reader = RowReader([f.model_copy(update={"spelling": Spelling()}) for f in fields])
    names = list(dict.fromkeys([*(field.name for field in fields), *keep]))
    for batch in table.batches(names):
        yield reader.from_arrow(batch), {name: batch[name] for name in keep}


def read_original(
    reader: RowReader,
    source: Path,
    filename: str,
    profile: Profile,
    keep: Sequence[str],
    *,
    max_bytes: int,
) -> Iterator[RowsAndKept]:
    """Parse the uploaded file: features as the model does, the rest as on upload."""
    table = open_table(source, filename, profile.options_as_read, max_bytes)
    indices = {name: index for index, name in enumerate(unique_names(table.header))}
    columns = {column.name: column for column in profile.columns}

    def as_stored(batch: RawBatch, column: Column) -> pa.Array:
        try:
            cells = Cells(batch.columns[indices[column.name]], profile.options.missing)
            return cells.read(column.type, column.spelling)
        except BadCellError as error:
            error.column = column.name
            detail = error.describe(batch.locate(error.row))
            raise InvalidInputError(error.code, detail) from None

    for rows, batch in read_raw_table(reader, table):
        yield rows, {name: as_stored(batch, columns[name]) for name in keep}


def _is_read_alike(field: Field, column: Column) -> bool:
    same_type = {field.type, column.type} in ({field.type}, _NUMERIC, _STRINGS)
    ours, theirs = (
        spelling.model_dump(exclude={"missing"})
        for spelling in (field.spelling, column.spelling)
    )
    return same_type and ours == theirs
