"""CSV and its kin, a block of whole rows at a time.

Arrow parses the blocks that are regular. Python's parser, which tells each row's line,
takes the file's two ends and any block with ragged rows or odd quotes.
"""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from app.errors import InvalidInputError, Notice
from app.tabular.content import Content, bad_encoding
from app.tabular.inference import is_value
from app.tabular.layout import HEAD_ROWS, TAIL_ROWS, Row, find_end, find_top
from app.tabular.options import ReadOptions
from app.tabular.source import Batch, Source, batch_bytes, check_width

MAX_ROW_BYTES = 16 << 20
csv.field_size_limit(2**31 - 1)  # Rows are bounded here, with a message of our own.

_DELIMITERS = "\t;,|"  # In a tie the first wins: decimal commas can pass for columns.
_TAIL_BYTES = 1 << 14
_SEP_LINE = re.compile(rb'"?sep=([\t -!#-~])"?[\r\n]')
# Spreadsheets take the apostrophe in '=1+1 to mean "text", and so does our own CSV.
_GUARD = re.compile(r"^'('*[-=+@])")
_MAY_GUARD = re.compile(rb"'[-=+@]")


def open_delimited(
    content: Content, options: ReadOptions, expected: Collection[str]
) -> Source:
    encoding = options.encoding or content.encoding()
    lines = _first_lines(content, encoding, (options.skip_rows or 0) + 4 * HEAD_ROWS)
    start = options.skip_rows or 0
    delimiter = options.delimiter
    if lines and (declared := _SEP_LINE.match(lines[0].encode())):
        delimiter, start = delimiter or declared[1].decode(), start or 1
    delimiter = delimiter or _find_delimiter(lines[start : start + HEAD_ROWS])
    rows = list(islice(_rows(lines[start:], delimiter, start + 1), HEAD_ROWS))
    check_width(max((len(row.cells) for row in rows), default=0))
    top = find_top(rows, options, expected)
    first, *body = rows[top.place :]
    header = [_GUARD.sub(r"\1", name) for name in first.cells]
    first_line = first.line
    if top.has_header:
        first_line += _line_breaks("".join(header)) + 1
    else:
        header = [""] * len(header)
    # Separators at the end of only the header, or of only the rows, are no columns.
    usual = Counter(len(row.cells) for row in body).most_common(1)
    cells = usual[0][0] if usual else len(header)
    if first.extent <= cells < len(header):
        del header[cells:]
    options = options.model_copy(
        update={
            "encoding": encoding,
            "delimiter": delimiter,
            "header": top.has_header,
            "skip_rows": first.line - 1,
        }
    )
    reader = _Reader(content, options, len(header), max(cells, len(header)), first_line)
    reader.notices += top.notices
    return Source(header, reader.batches, options, reader.notices)


def _first_lines(content: Content, encoding: str, count: int) -> list[str]:
    data = b""
    for block in content.utf8(encoding, 1 << 18):
        data += block
        found = max(data.count(b"\n"), data.count(b"\r"))
        if found > count or (found > 8 + count - 4 * HEAD_ROWS and len(data) > 1 << 20):
            data = data[: _last_line_end(data, len(data))]
            break
        if len(data) > MAX_ROW_BYTES:
            break
    return [line.decode(errors="replace") for line in data.splitlines(True)[:count]]


def _find_delimiter(lines: list[str]) -> str:
    """The delimiter that cuts the most rows into one number of cells."""
    text = "".join(lines)
    candidates = [delimiter for delimiter in _DELIMITERS if delimiter in text]
    filled = [line.strip() for line in lines if line.strip()]
    if candidates == [","] and "," not in filled[0] and all(map(is_value, filled[1:])):
        return ";"  # One column of numbers with commas in them.
    if len(candidates) == 1 and candidates[0] in "".join(filled[:1]):
        return candidates[0]
    scores = {}
    for delimiter in candidates:
        widths = Counter(len(row.cells) for row in _rows(lines, delimiter, 1))
        rows = max((count for width, count in widths.items() if width > 1), default=0)
        titled = widths[1] and _is_one_column(lines, delimiter)
        if rows * 2 > widths.total() - min(widths[1], 5) and not titled:
            scores[delimiter] = rows / widths.total()
    if scores:
        return max(scores, key=scores.__getitem__)
    spaced = [row.filled for row in _rows(lines, " ", 1)]
    is_grid = len(spaced) > 1 and len(set(map(len, spaced))) == 1 and len(spaced[0]) > 1
    if is_grid and all(map(is_value, spaced[-1][1:])) and not is_value(filled[-1]):
        return " "
    return next((d for d in candidates if filled and d in filled[0]), ",")


def _is_one_column(lines: list[str], delimiter: str) -> bool:
    """Whether whole rows without the delimiter stand among those that have it."""
    cut = [len(row.cells) > 1 for row in _rows(lines, delimiter, 1)]
    return True in cut and cut[cut.index(True) :].count(False) * 3 > len(cut)


def _rows(lines: Sequence[str], delimiter: str, first_line: int) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    blank = f"{delimiter} \t\r\n\x1a\xa0"
    start, after_gap = 0, False
    for cells in reader:
        if lines[start].strip(blank):
            yield Row(first_line + start, cells, after_gap)
        after_gap = not lines[start].strip(blank)
        start = reader.line_num


def _line_breaks(text: str) -> int:
    return text.count("\n") + text.count("\r") - text.count("\r\n")


def _last_line_end(data: bytes, before: int) -> int:
    # A carriage return at the very end may be half of a line end.
    return data.rfind(b"\n", 0, before) + 1 or data.rfind(b"\r", 0, before - 1) + 1


@dataclass
class _Reader:
    content: Content
    options: ReadOptions
    width: int
    cells: int  # In most rows: more than `width` if they end with separators.
    first_line: int
    notices: list[Notice] = field(default_factory=list)

    @property
    def delimiter(self) -> str:
        return self.options.delimiter or ","

    def batches(self) -> Iterator[Batch]:
        line, data = 1, b""
        encoding = self.options.encoding or "utf-8"
        for block in self.content.utf8(encoding, batch_bytes(self.width)):
            data += block
            while line < self.first_line and (end := re.search(rb"\r\n?|\n", data)):
                line, data = line + 1, data[end.end() :]
            # The last rows are held back, since they may be notes.
            end_at = max(1, len(data) - _TAIL_BYTES)
            for _ in range(2 + (self.options.skip_footer or 0)):
                end_at = max(1, _last_line_end(data, end_at - 1)) if end_at > 1 else 1
            used = 0
            if end_at > 1:
                batch, used = self._parse(data[:end_at], line)
                if len(batch):
                    yield batch
                breaks = np.count_nonzero(np.frombuffer(data, np.uint8, used) == 10)
                line += int(breaks) or data.count(b"\r", 0, used)
                data = data[used:]
            if len(data) > 3 * MAX_ROW_BYTES:
                raise InvalidInputError(
                    "row_too_long",
                    f"The row at line {line} is longer than {MAX_ROW_BYTES >> 20} MB. "
                    "Check it for a quote that is never closed.",
                )
        if line >= self.first_line and len(batch := self._parse_end(data, line)):
            yield batch

    def _parse(self, data: bytes, line: int) -> tuple[Batch, int]:
        """The whole rows at the start of `data`, and how many bytes they take."""
        end = _regular_end(data, self.delimiter)
        if end and (columns := self._by_arrow(data[:end])):

            def locate(row: int) -> str:
                rows = _rows(self._lines(data, line), self.delimiter, line)
                return f"line {next(islice(rows, row, None)).line}"

            return Batch(columns, locate), end
        lines = self._lines(data, line)
        rows = list(_rows(lines, self.delimiter, line))
        if rows and b'"' in data:  # The last row may go on in the next block.
            del lines[rows.pop().line - line :]
            data = data[: len("".join(lines).encode())]
        return self._batch(rows, lines, line), len(data)

    def _parse_end(self, data: bytes, line: int) -> Batch:
        lines = self._lines(data, line)
        rows = list(_rows(lines, self.delimiter, line))
        if rows and '"' in (last := "".join(lines[rows[-1].line - line :])):
            self._check_quotes(rows[-1], last, must_close=True)
        tail = rows[-TAIL_ROWS:]
        end, notices = find_end(tail, self.width, self.options)
        self.notices += [notice for notice in notices if notice not in self.notices]
        return self._batch(rows[: len(rows) - len(tail) + end], lines, line)

    def _lines(self, data: bytes, line: int) -> list[str]:
        try:
            return [text.decode() for text in data.splitlines(True)]
        except UnicodeDecodeError as error:
            place = line + data.splitlines(True).index(error.object)
            raise bad_encoding("UTF-8", f"Line {place}") from None

    def _by_arrow(self, data: bytes) -> list[pa.Array] | None:
        names = [str(place) for place in range(self.cells)]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=len(data) + 1
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter, newlines_in_values=True
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        columns = [
            column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
            for column in table.columns
        ]
        if any(column.null_count < len(column) for column in columns[self.width :]):
            return None
        columns = _without_blank_rows(columns[: self.width])
        if b"'" in data and _MAY_GUARD.search(data):
            return [
                pc.replace_substring_regex(c, _GUARD.pattern, r"\1") for c in columns
            ]
        return columns

    def _batch(self, rows: list[Row], lines: list[str], line: int) -> Batch:
        for row, below in zip(rows, [*rows[1:], None], strict=False):
            end = (
                below.line if below else row.line + _line_breaks("".join(row.cells)) + 1
            )
            if end > row.line + 1:
                self._check_quotes(row, "".join(lines[row.line - line : end - line]))
            if len(row.cells) != self.width and not row.extent <= self.width < len(
                row.cells
            ):
                raise InvalidInputError(
                    "ragged_row",
                    f"Line {row.line} has {len(row.cells)} cells, but the table has "
                    f"{self.width} columns, separated by {self.delimiter!r}. Mend that "
                    "line, or set the `delimiter`, `skip_rows` or `skip_footer` option.",
                )
        columns: list[Sequence[str]] = list(
            zip(*(row.cells for row in rows), strict=False)
        )
        if re.search("'[-=+@]", "".join(lines)):
            columns = [
                [_GUARD.sub(r"\1", cell) for cell in column] for column in columns
            ]
        return Batch(
            columns[: self.width] or [()], lambda row: f"line {rows[row].line}"
        )

    def _check_quotes(self, row: Row, text: str, *, must_close: bool = False) -> None:
        """Refuse a stray quote that would swallow the rows below it."""
        if not must_close and not _line_breaks("".join(row.cells)):
            return
        mark = re.escape(self.delimiter)
        cell = rf'(?: *+"(?:[^"]++|"")*+" *+| *+"[^"\r\n]*+"[^{mark}\r\n]*+| *+(?!")[^{mark}\r\n]*+)'
        if not re.match(rf"{cell}(?:{mark}{cell})*(?:[\r\n]|\Z)", text):
            raise InvalidInputError(
                "unclosed_quote",
                f"Line {row.line} opens a quote that is not closed at the end of its "
                'cell. Close it, and write a quote inside a cell as "".',
            )


def _regular_end(data: bytes, delimiter: str) -> int:
    """Where the last whole row ends, or 0 if a quote stands anywhere but around a cell."""
    if delimiter == " ":
        return 0  # Arrow would take each space of a run for a delimiter.
    if b'"' not in data:
        return len(data)
    characters = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(characters == ord('"'))
    borders = np.zeros(256, np.bool_)
    borders[list(f'{delimiter}"\r\n'.encode())] = True
    # The data ends with a line end, which also stands in for the byte before its first.
    opening, closing = quotes[::2], quotes[1::2]
    if not borders[characters[opening - 1]].all():
        return 0
    if not borders[characters[closing + 1]].all():
        return 0
    end = len(data)
    while (before := int(np.searchsorted(quotes, end))) % 2:
        end = _last_line_end(data, int(quotes[before - 1]) + 1)
    return end


def _without_blank_rows(columns: list[pa.Array]) -> list[pa.Array]:
    blank = None
    for column in columns:
        empty = pc.ascii_is_space(column).fill_null(True)
        blank = empty if blank is None else pc.and_(blank, empty)
        if not blank.true_count:
            return columns
    return [column.filter(pc.invert(blank)) for column in columns]
