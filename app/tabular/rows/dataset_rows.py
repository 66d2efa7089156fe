"""Reads a stored dataset for scoring, in one pass over one of its two files.

A model reads cells by the types and spellings of its training table, and an upload was
typed by its own. Where the two agree, the typed Parquet file gives the same input as
the uploaded file would, much faster. Elsewhere only the uploaded text will do: a level
`1.50` of the model's is lost in a column that was stored as numbers.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from app.tabular.columns import Column, Profile
from app.tabular.fields import Field
from app.tabular.inference.letter_case import LetterCase
from app.tabular.ingestion.case_merging import judge_batches
from app.tabular.parsing.cells import Cells
from app.tabular.parsing.dates import DEFAULT_LATEST_YEAR
from app.tabular.parsing.errors import BadCellError
from app.tabular.parsing.values import read_values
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
    merged = _merged_columns(profile)
    return _READER_WARNINGS.isdisjoint(w.code for w in profile.warnings) and all(
        field.name in columns
        and field.name not in merged
        and _is_read_alike(field, columns[field.name])
        and _has_same_gaps(field, columns[field.name], profile.options.missing)
        for field in fields
    )


def read_stored(
    fields: Sequence[Field], table: StoredTable, keep: Sequence[str]
) -> Iterator[RowsAndKept]:
    """Read the typed table. Check `stored_table_suffices` first."""
    reader = RowReader([field.as_stored() for field in fields])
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

    def typed(batch: RawBatch, name: str) -> pa.Array:
        try:
            cells = Cells(batch.columns[indices[name]], profile.options.missing)
            return read_values(cells, columns[name].type, columns[name].spelling)
        except BadCellError as error:
            error.column = name
            raise error.refusal(batch.locate) from None

    def whole(name: str) -> Iterator[pa.Array]:
        return (typed(batch, name) for batch in table.batches())

    cases = dict.fromkeys(keep, LetterCase())
    for name in _merged_columns(profile).intersection(keep):
        cases[name] = judge_batches(partial(whole, name))
    for rows, batch in read_raw_table(reader, table):
        yield rows, {name: cases[name].respell(typed(batch, name)) for name in keep}


def _merged_columns(profile: Profile) -> set[str]:
    """Those whose stored labels are not all in the case that the file has."""
    return {w.column for w in profile.warnings if w.column and w.code == "merged_case"}


def _is_read_alike(field: Field, column: Column) -> bool:
    same_type = {field.type, column.type} in ({field.type}, _NUMERIC, _STRINGS)
    ours, theirs = (
        spelling.model_dump(exclude={"missing", "ignore_case", "latest_year"})
        for spelling in (field.spelling, column.spelling)
    )
    return same_type and ours == theirs and _has_same_century(field, column)


def _has_same_century(field: Field, column: Column) -> bool:
    ours, theirs = (
        spelling.latest_year or DEFAULT_LATEST_YEAR
        for spelling in (field.spelling, column.spelling)
    )
    ends = [int(end[:4]) for end in (column.min, column.max) if isinstance(end, str)]
    # With a margin, since a date near New Year may be in another year in UTC.
    return ours == theirs or all(ours - 99 < year < ours for year in ends)


def _has_same_gaps(field: Field, column: Column, declared: Sequence[str]) -> bool:
    if not field.holds_strings:
        return set(declared).issuperset(field.spelling.missing)
    # The words that the upload made gaps must be gaps to the model too.
    words = set(column.spelling.missing).difference(declared, field.spelling.missing)
    if not words:
        return True
    rows = RowReader([field]).from_columns({field.name: list(words)})
    return bool(np.isnan(rows.values).all())
