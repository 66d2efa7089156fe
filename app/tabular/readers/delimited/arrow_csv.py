"""The fast path: Arrow parses the blocks that it reads just as `split_rows` would."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from app.tabular.parsing.plain_numbers import UNDECIDED, plain_type
from app.tabular.readers.delimited.dialect import UNQUOTED_MISSING, Dialect
from app.tabular.readers.delimited.lines import CACHED_BYTES, last_line_end
from app.tabular.readers.delimited.splitting import split_rows

_FIRST_LINES, _FIRST_BYTES = 32, 1 << 18
_LEAST_PART_BYTES, _PART_BYTES_PER_COLUMN = 900_000, 3000
_SPACES = re.compile(rb"[ \t]{2,}|\t")
_SPACE_AT_LINE_END = re.compile(rb"(?m)^ | (?=\r?$)")


def regular_rows(data: bytes, dialect: Dialect) -> bytes:
    """The whole rows at the start of a block, or none if Arrow would misread it."""
    end = _regular_end(data, dialect)
    if not end and dialect.quote == '"' and dialect.delimiter != " ":
        # Arrow takes no space before a quote. Inside it, the space is trimmed later.
        delimiter = dialect.delimiter.encode()
        data = data.replace(delimiter + b' "', delimiter + b'" ')
        end = _regular_end(data, dialect)
    return data[:end]


def _regular_end(data: bytes, dialect: Dialect) -> int:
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
    data: bytes, dialect: Dialect, cells: int, numeric_types: dict[int, pa.DataType]
) -> list[pa.Array] | None:
    """The columns of a regular block, or None if not every row has so many cells.

    Those in `numeric_types` come as numbers. It is cleared if one holds anything else.
    """
    has_quotes = bool(dialect.quote) and dialect.quote.encode() in data
    if dialect.shortest_run and not has_quotes:
        data = _SPACE_AT_LINE_END.sub(b"", _SPACES.sub(b" ", data))
    if UNDECIDED in numeric_types.copy().values():
        _choose_types(data, dialect, cells, numeric_types)
    numbers = numeric_types.copy()
    for index in _padded_columns(data, dialect, cells) if numbers else ():
        numbers.pop(index, None)
    columns = _read_csv(data, dialect, cells, numbers, has_quotes)
    if columns is None and numbers:
        numeric_types.clear()
        return _read_csv(data, dialect, cells, {}, has_quotes)
    return columns


def _choose_types(
    data: bytes, dialect: Dialect, cells: int, numeric_types: dict[int, pa.DataType]
) -> None:
    """Keep in `numeric_types` the columns whose first cells are numbers."""
    written = data[: last_line_end(data, _FIRST_BYTES)].splitlines(True)[:_FIRST_LINES]
    rows = split_rows([line.decode(errors="replace") for line in written], dialect, 1)
    whole = [[cell or "" for cell in r.cells] for r in rows if len(r.cells) == cells]
    for index in [n for n, kind in numeric_types.copy().items() if kind == UNDECIDED]:
        if kind := plain_type([row[index] for row in whole]):
            numeric_types[index] = kind
        else:
            numeric_types.pop(index, None)


def _read_csv(
    data: bytes,
    dialect: Dialect,
    cells: int,
    numbers: dict[int, pa.DataType],
    has_quotes: bool,
) -> list[pa.Array] | None:
    # Little else is done with numbers, so a core is free to parse a part of them.
    part_bytes = max(_LEAST_PART_BYTES, cells * _PART_BYTES_PER_COLUMN)
    parts = (len(data) // part_bytes or 1) if 4 * len(numbers) >= 3 * cells else 1
    types = {str(index): numbers.get(index, pa.string()) for index in range(cells)}
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=list(types),
                use_threads=parts > 1,
                block_size=len(data) // parts + 1,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char=has_quotes and dialect.quote,
                escape_char=has_quotes and dialect.escapes_with_backslash and "\\",
                newlines_in_values=has_quotes,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                null_values=[
                    "",
                    *(UNQUOTED_MISSING if dialect.unquoted_missing else ()),
                ],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
                check_utf8=not data.isascii(),
            ),
        )
    except pa.ArrowInvalid:
        return None
    batches = table.combine_chunks().to_batches()
    return batches[0].columns if batches else [pa.array([], t) for t in types.values()]


def blank_rows(columns: list[pa.Array]) -> pa.Array | None:
    """Which rows have no filled cell, if any has none."""
    blank = None
    for column in columns:
        if column.type != pa.string() and not column.null_count:
            return None
        empty = column.is_null()
        if column.type == pa.string():
            empty = pc.utf8_is_space(column).fill_null(True)
        blank = empty if blank is None else pc.and_(blank, empty)
        if not blank.true_count:
            return None
    return blank


def _padded_columns(data: bytes, dialect: Dialect, cells: int) -> Iterable[int]:
    """The columns that may have a cell with a leading zero."""
    zeros = leading_zeros(data, dialect.delimiter)
    if not zeros.size:
        return ()
    if cells == 1 or dialect.escapes_with_backslash:
        return range(cells)
    characters = np.frombuffer(data, np.uint8)
    delimiters = np.flatnonzero(characters == ord(dialect.delimiter))
    before = np.searchsorted(delimiters, zeros)
    if dialect.quote and dialect.quote.encode() in data:
        quotes = np.flatnonzero(characters == ord(dialect.quote))
        quoted = np.diff(np.searchsorted(delimiters, quotes))[::2]
        if quoted.any():
            outside = delimiters[np.searchsorted(quotes, delimiters) % 2 == 0]
            before = np.searchsorted(outside, zeros)
    # No delimiter parts a row's last cell from the next one's first.
    found = np.flatnonzero(np.bincount(before % (cells - 1))).tolist()
    return [*found, cells - 1] if found[0] == 0 else found


def leading_zeros(data: bytes, delimiter: str) -> NDArray[np.intp]:
    """Where a cell may start like `007` or `0x7`, which Arrow would read as 7.

    It must find all that `ParsedNumbers.has_leading_zeros` would. A false positive only
    costs time.
    """
    characters = np.frombuffer(data, np.uint8)
    parts = [np.array([0] if re.match(rb"0[0-9xX]", data) else [], np.intp)]
    for start in range(0, len(data), CACHED_BYTES):
        part = characters[start : start + CACHED_BYTES + 2]
        before, first, second = part[:-2], part[1:-1], part[2:]
        # Line ends, padding and quotes all come before "#".
        found = (before <= ord('"')) | (before == ord(delimiter))
        found &= first == ord("0")
        found &= second >= ord("0")
        if found.any():
            parts.append(np.flatnonzero(found & (second != ord(delimiter))) + start + 1)
    zeros: NDArray[np.intp] = np.concatenate(parts)
    if delimiter == " ":
        return zeros
    # The hour in "2024-01-31 09:30" does not start its cell.
    earlier = characters[zeros - 2]
    within = (characters[zeros - 1] == ord(" ")) & (earlier > ord('"'))
    return zeros.compress(~within | (earlier == ord(delimiter)))
