"""Reads a file of any format that can be uploaded as a model's rows."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from app.tabular.earlier import NO_EARLIER_FILE, EarlierFile
from app.tabular.options import ReadOptions
from app.tabular.readers.formats import open_table
from app.tabular.readers.source import RawBatch, RawTable, no_rows_error
from app.tabular.rows import sent_columns
from app.tabular.rows.column_matching import match_columns, names_by_place
from app.tabular.rows.file_locale import FileLocale
from app.tabular.rows.reader import RowReader, Rows


def read_file(
    reader: RowReader,
    source: Path | bytes,
    filename_or_media_type: str,
    options: ReadOptions,
    earlier: EarlierFile = NO_EARLIER_FILE,
    *,
    max_bytes: int,
) -> Iterator[Rows]:
    """A batch at a time. `earlier` is how the model's training file was read."""
    names = tuple(field.name for field in reader.fields)
    earlier = earlier.model_copy(update={"required": names})
    options = earlier.options_for(source, options)
    table = open_table(source, filename_or_media_type, options, max_bytes, earlier)
    for rows, _ in read_raw_table(reader, table, earlier):
        yield rows


def read_raw_table(
    reader: RowReader, table: RawTable, earlier: EarlierFile = NO_EARLIER_FILE
) -> Iterator[tuple[Rows, RawBatch]]:
    """Read an opened file. Each batch of rows comes with its raw cells."""
    names = [field.name for field in reader.fields]
    header = table.header
    if table.options.header is False and earlier.options.header is False:
        header = names_by_place(len(header), names, earlier) or header
    indices = match_columns(names, header, any_case=True)
    locale = FileLocale(reader.fields, table, indices)
    last = None
    for batch in table.batches():
        if last is not None:
            yield last
        rows = reader.from_batch(batch, indices, locale)
        rows.sent = partial(sent_columns.from_columns, header, batch.columns)
        last = rows, batch
    if last is None:
        raise no_rows_error()
    # Lines that were left out are known only now.
    last[0].warnings += table.notices
    yield last
