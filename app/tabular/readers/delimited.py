"""CSV, TSV and other delimited text, read a block of whole rows at a time.

Arrow parses the blocks that are regular. Python's parser, which tells each row's line,
takes the file's two ends and any block with ragged rows or odd quotes.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from app.errors import InvalidInputError, Notice
from app.tabular.earlier import EarlierFile
from app.tabular.options import ReadOptions
from app.tabular.readers.content import FileContent, bad_encoding_error
from app.tabular.readers.dialect import (
    check_quotes,
    find_delimiter,
    last_line_end,
    line_breaks,
    may_have_leading_zeros,
    regular_end,
    split_lines,
    split_rows,
)
from app.tabular.readers.layout import (
    HEAD_ROWS,
    TAIL_ROWS,
    TextRow,
    find_table_end,
    find_table_start,
)
from app.tabular.readers.source import (
    MAX_ROW_BYTES,
    RawBatch,
    RawTable,
    batch_bytes,
    check_width,
)

_TAIL_BYTES = 1 << 14
_LINE_END = re.compile(rb"\r\n?|\n")
_SEP_LINE = re.compile(r'"?sep=([\t -!#-~])"?[\r\n]')
# Spreadsheets take the apostrophe in '=1+1 to mean "text", and so does our own CSV.
_FORMULA_ESCAPE = re.compile(r"^'('*[-=+@])")
_MAY_HAVE_ESCAPE = re.compile(rb"'[-=+@]")
_EMPTY_ROWS = Notice(
    code="skipped_empty_rows",
    message="Left out rows that hold nothing but separators. To keep such a row as one "
    'of missing values, write its first cell as "".',
)


def open_delimited(
    content: FileContent, options: ReadOptions, earlier: EarlierFile
) -> RawTable:
    start = options.skip_rows or 0
    lines = _first_lines(content, start)
    delimiter = options.delimiter
    if lines and (declared := _SEP_LINE.match(lines[0])):
        delimiter, start = delimiter or declared[1], start or 1
    delimiter = delimiter or find_delimiter(lines[start : start + HEAD_ROWS])
    rows = list(islice(split_rows(lines[start:], delimiter, start + 1), HEAD_ROWS))
    check_width(max((len(row.cells) for row in rows), default=0))
    if rows and any("\0" in cell for cell in rows[0].cells):
        raise bad_encoding_error(
            content.encoding, f"Line {rows[0].line}, with zero bytes,"
        )
    table_start = find_table_start(rows, options, earlier.required)
    first, *body = rows[table_start.index :]
    header = [_FORMULA_ESCAPE.sub(r"\1", name) for name in first.cells]
    first_line = first.line
    if table_start.has_header:
        first_line += line_breaks("".join(header)) + 1
        text = "".join(lines[first.line - 1 : first_line - 1])
        check_quotes(first, text, delimiter)
    else:
        header = [""] * len(header)
    # Separators at the end of only the header, or of only the rows, are no columns.
    usual = Counter(len(row.cells) for row in body).most_common(1)
    cells = usual[0][0] if usual else len(header)
    if first.extent <= cells < len(header):
        del header[cells:]
    options = options.model_copy(
        update={
            "encoding": content.encoding,
            "delimiter": delimiter,
            "header": table_start.has_header,
            "skip_rows": first.line - 1,
        }
    )
    reader = _DelimitedReader(
        content, options, len(header), max(cells, len(header)), first_line
    )
    reader.notices += table_start.notices
    return RawTable(header, reader.batches, options, reader.notices, None, reader.plain)


def _first_lines(content: FileContent, skipped: int) -> list[str]:
    """The lines to skip and plenty more, or only a few more if they are long."""
    count, data = skipped + 4 * HEAD_ROWS, b""
    for block in content.utf8(1 << 18):
        data += block
        found = max(data.count(b"\n"), data.count(b"\r"))
        is_long = len(data) > (1 << 20 if found > skipped + 8 else MAX_ROW_BYTES)
        if found > count or is_long:
            data = data[: last_line_end(data, len(data))]
            if not data:
                raise _too_long(1)
            break
    return split_lines(b"".join(data.splitlines(True)[:count]), 1)


def _too_long(line: int) -> InvalidInputError:
    return InvalidInputError(
        "row_too_long",
        f"The row at line {line} is longer than {MAX_ROW_BYTES >> 20} MB. "
        "Check it for a quote that is never closed.",
    )


@dataclass
class _DelimitedReader:
    content: FileContent
    options: ReadOptions
    width: int
    cells: int  # In most rows: more than `width` if they end with separators.
    first_line: int
    notices: list[Notice] = field(default_factory=list)
    plain: dict[int, pa.DataType] = field(default_factory=dict)

    @property
    def delimiter(self) -> str:
        return self.options.delimiter or ","

    def batches(self) -> Iterator[RawBatch]:
        line, data = 1, b""
        for block in self.content.utf8(batch_bytes(self.width)):
            data += block
            if line < self.first_line:
                above = list(islice(_LINE_END.finditer(data), self.first_line - line))
                line, data = line + len(above), data[above[-1].end() if above else 0 :]
            # The last rows are held back, since they may be notes.
            end = max(1, len(data) - _TAIL_BYTES)
            for _ in range(2 + (self.options.skip_footer or 0)):
                end = max(1, last_line_end(data, end - 1)) if end > 1 else 1
            if end > 1:
                batch, used = self._parse(data[:end], line)
                if len(batch):
                    yield batch
                breaks = np.count_nonzero(np.frombuffer(data, np.uint8, used) == 10)
                line += int(breaks) or data.count(b"\r", 0, used)
                data = data[used:]
            if len(data) > 3 * MAX_ROW_BYTES:
                raise _too_long(line)
        if line >= self.first_line and len(batch := self._parse_end(data, line)):
            yield batch

    def _parse(self, data: bytes, line: int) -> tuple[RawBatch, int]:
        """The whole rows at the start of `data`, and how many bytes they take."""
        end = regular_end(data, self.delimiter)
        if end and (columns := self._parse_with_arrow(data[:end])):

            def locate(row: int) -> str:
                rows = split_rows(split_lines(data[:end], line), self.delimiter, line)
                return f"line {next(islice(rows, row, None)).line}"

            return RawBatch(columns, locate), end
        lines = split_lines(data, line)
        rows = list(split_rows(lines, self.delimiter, line))
        if rows and b'"' in data:  # The last row may go on in the next block.
            del lines[rows.pop().line - line :]
            data = data[: len("".join(lines).encode())]
        return self._batch(rows, lines, line), len(data)

    def _parse_end(self, data: bytes, line: int) -> RawBatch:
        lines = split_lines(data, line)
        rows = list(split_rows(lines, self.delimiter, line))
        if rows and '"' in (last := "".join(lines[rows[-1].line - line :])):
            check_quotes(rows[-1], last, self.delimiter)
        tail = rows[-TAIL_ROWS:]
        end, notices = find_table_end(tail, self.width, self.options)
        self._add_notices(*notices)
        return self._batch(rows[: len(rows) - len(tail) + end], lines, line)

    def _add_notices(self, *notices: Notice) -> None:
        self.notices += [notice for notice in notices if notice not in self.notices]

    def _parse_with_arrow(self, data: bytes) -> list[pa.Array] | None:
        plain = self.plain.copy()
        if pa.int64() in plain.values() and may_have_leading_zeros(
            data, self.delimiter
        ):
            plain = {index: t for index, t in plain.items() if t != pa.int64()}
        types = {str(p): plain.get(p, pa.string()) for p in range(self.cells)}
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    column_names=list(types), use_threads=False, block_size=len(data)
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter,
                    quote_char=b'"' in data and '"',
                    newlines_in_values=True,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=types,
                    null_values=[""],
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=False,
                    check_utf8=not data.isascii(),
                ),
            )
        except pa.ArrowInvalid:
            if not plain:
                return None
            self.plain.clear()
            return self._parse_with_arrow(data)
        columns = [
            column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
            for column in table.columns
        ]
        if any(column.null_count < len(column) for column in columns[self.width :]):
            return None
        columns = _without_blank_rows(columns[: self.width])
        if len(columns[0]) < len(table):
            self._add_notices(_EMPTY_ROWS)
        if b"'" in data and _MAY_HAVE_ESCAPE.search(data):
            return [
                pc.replace_substring_regex(column, _FORMULA_ESCAPE.pattern, r"\1")
                if column.type == pa.string()
                else column
                for column in columns
            ]
        return columns

    def _batch(self, rows: list[TextRow], lines: list[str], line: int) -> RawBatch:
        text = "".join(lines)
        has_quotes = '"' in text
        for row in rows:
            start = row.line - line
            if has_quotes and (breaks := line_breaks("".join(row.cells))):
                written = "".join(lines[start : start + breaks + 1])
                check_quotes(row, written, self.delimiter)
            if row.after_gap and self.delimiter in lines[start - 1]:
                self._add_notices(_EMPTY_ROWS)
            count = len(row.cells)
            if count != self.width and not row.extent <= self.width < count:
                raise InvalidInputError(
                    "ragged_row",
                    f"Line {row.line} has {count} cell{'s' * (count > 1)}, but the "
                    f"table's rows have {self.width}, separated by {self.delimiter!r}. "
                    "Mend that line, or set the `delimiter`, `skip_rows` or "
                    "`skip_footer` option.",
                )
        columns: list[Sequence[str]] = list(
            zip(*(row.cells for row in rows), strict=False)
        )
        if _MAY_HAVE_ESCAPE.search(text.encode()):
            columns = [
                [_FORMULA_ESCAPE.sub(r"\1", cell) for cell in c] for c in columns
            ]
        return RawBatch(
            columns[: self.width] or [()], lambda row: f"line {rows[row].line}"
        )


def _without_blank_rows(columns: list[pa.Array]) -> list[pa.Array]:
    blank = None
    for column in columns:
        if column.type != pa.string() and not column.null_count:
            return columns
        empty = column.is_null()
        if column.type == pa.string():
            empty = pc.ascii_is_space(column).fill_null(True)
        blank = empty if blank is None else pc.and_(blank, empty)
        if not blank.true_count:
            return columns
    return [column.filter(pc.invert(blank)) for column in columns]
