"""The fast path: Arrow parses the blocks that it reads just as `split_rows` would."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from app.tabular.readers.delimited.dialect import UNQUOTED_MISSING, Dialect
from app.tabular.readers.delimited.lines import last_line_end

_SPACES = re.compile(rb"[ \t]{2,}|\t")
_SPACE_AT_LINE_END = re.compile(rb"(?m)^ | (?=\r?$)")


def regular_end(data: bytes, dialect: Dialect) -> int:
    """Where the last whole row ends, or 0 if Arrow would misread the block."""
    quote = dialect.quote.encode()
    if dialect.column_starts or dialect.shortest_run > 1:
        return 0
    if dialect.escapes_with_backslash and b"\\" in data:
        escapes = data.count(b"\\" + (quote or b"N"))
        if escapes != data.count(b"\\"):
            return 0
        data = data.replace(b"\\" + quote, b"__") if quote else data
    if not quote or quote not in data:
        return len(data)
    characters = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(characters == ord(quote))
    borders = np.zeros(256, np.bool_)
    borders[list(f"{dialect.delimiter}\r\n".encode() + quote)] = True
    # The data ends with a line end, which also stands in for the byte before its first.
    opening, closing = quotes[::2], quotes[1::2]
    if not borders[characters[opening - 1]].all():
        return 0
    if not borders[characters[closing + 1]].all():
        return 0
    end = len(data)
    while (before := int(np.searchsorted(quotes, end))) % 2:
        end = last_line_end(data, int(quotes[before - 1]) + 1)
    return end


def parse_block(
    data: bytes, dialect: Dialect, cells: int, plain: dict[int, pa.DataType]
) -> list[pa.Array] | None:
    """The columns of a regular block, or None if not every row has so many cells.

    Those in `plain` come as numbers. It is cleared if one of them holds anything else.
    """
    has_quotes = bool(dialect.quote) and dialect.quote.encode() in data
    if dialect.shortest_run and not has_quotes:
        data = _SPACE_AT_LINE_END.sub(b"", _SPACES.sub(b" ", data))
    numbers = plain.copy()
    if pa.int64() in plain.values() and may_have_leading_zeros(data, dialect.delimiter):
        numbers = {index: t for index, t in plain.items() if t != pa.int64()}
    types = {str(index): numbers.get(index, pa.string()) for index in range(cells)}
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=list(types), use_threads=False, block_size=len(data)
            ),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char=has_quotes and dialect.quote,
                escape_char=has_quotes and dialect.escapes_with_backslash and "\\",
                newlines_in_values=True,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                null_values=["", *(UNQUOTED_MISSING * dialect.unquoted_missing)],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
                check_utf8=not data.isascii(),
            ),
        )
    except pa.ArrowInvalid:
        if not numbers:
            return None
        plain.clear()
        return parse_block(data, dialect, cells, plain)
    return [
        column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        for column in table.columns
    ]


def blank_rows(columns: list[pa.Array]) -> pa.Array | None:
    """Which rows have no filled cell, if any has none."""
    blank = None
    for column in columns:
        if column.type != pa.string() and not column.null_count:
            return None
        empty = column.is_null()
        if column.type == pa.string():
            empty = pc.ascii_is_space(column).fill_null(True)
        blank = empty if blank is None else pc.and_(blank, empty)
        if not blank.true_count:
            return None
    return blank


def may_have_leading_zeros(data: bytes, delimiter: str) -> bool:
    """Whether a cell may start like `007` or `0x7`, which Arrow would read as 7.

    It must find all that `ParsedNumbers.has_leading_zeros` would. A false positive only
    costs time.
    """
    characters = np.frombuffer(data, np.uint8)
    before, first, second = characters[:-2], characters[1:-1], characters[2:]
    # Line ends, padding and quotes all come before "#". Fresh masks would be slower.
    found, spare = before <= ord('"'), before == ord(delimiter)
    found |= spare
    found &= np.equal(first, ord("0"), spare)
    found &= np.greater_equal(second, ord("0"), spare)
    found &= np.not_equal(second, ord(delimiter), spare)
    indices = np.flatnonzero(found)
    # The hour in "2024-01-31 09:30" does not start its cell.
    earlier = characters[indices - 1]
    within = (before[indices] == ord(" ")) & (earlier > ord('"'))
    within &= earlier != ord(delimiter)
    return bool(re.match(rb"0[0-9xX]", data)) or not within.all()
