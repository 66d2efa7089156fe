"""The rows below a delimited text's header, read a block at a time.

Arrow parses the blocks that are regular. `split_rows`, which tells each row's line,
takes the file's end and any block with ragged rows or odd quotes.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from app.errors import Notice
from app.tabular.earlier import EarlierFile
from app.tabular.faults import Faults, FaultyFileError
from app.tabular.options import ReadOptions
from app.tabular.readers.content import FileContent
from app.tabular.readers.delimited import arrow_csv
from app.tabular.readers.delimited.dialect import (
    Dialect,
    marks_read_differently,
    telling_marks,
)
from app.tabular.readers.delimited.lines import (
    blocks_of_lines,
    check_line_lengths,
    count_lines,
    decode_lines,
    too_long_error,
)
from app.tabular.readers.delimited.quoting import (
    choose_quoting,
    count_bad_lines,
    may_join_rows,
    without_unfinished_row,
)
from app.tabular.readers.delimited.row_checks import EMPTY_ROWS, RowChecks
from app.tabular.readers.delimited.splitting import DelimitedRow, split_rows
from app.tabular.readers.layout.footer import find_table_end
from app.tabular.readers.layout.rows import TAIL_ROWS
from app.tabular.readers.source import MAX_ROW_BYTES, RawBatch, RawTable, batch_bytes

_END_OF_FILE_MARKS = b"\x1a\0"
# Spreadsheets take the apostrophe in '=1+1 to mean "text", and so does our own CSV.
_FORMULA_ESCAPE = re.compile(r"^'('*[-=+@])")
_MAY_HAVE_ESCAPE = re.compile(rb"'[-=+@]")


def unescape_formula(cell: str) -> str:
    return _FORMULA_ESCAPE.sub(r"\1", cell)


def _may_be_too_long(columns: Sequence[pa.Array]) -> bool:
    texts = (column for column in columns if column.type == pa.string())
    longest = (pc.max(pc.binary_length(column)).as_py() or 0 for column in texts)
    return sum(longest) > MAX_ROW_BYTES


class TableHead(NamedTuple):
    """What a text's first lines show of its table."""

    names: list[str]
    line: bytes  # The header as written, if copies of it are to be left out.
    first_data_line: int
    cells: int  # In most rows: more than the names if they end with separators.
    options: ReadOptions
    notices: list[Notice]
    faults: Faults


class Body:
    """Fills in `table`'s notices and faults, and its options with the dialect."""

    def __init__(
        self,
        content: FileContent,
        head: TableHead,
        dialect: Dialect,
        given: ReadOptions,
        earlier: EarlierFile,
    ) -> None:
        self.content, self.given, self.earlier = content, given, earlier
        self.cells, self.first_line = head.cells, head.first_data_line
        self.width = len(head.names)
        self.table = RawTable(
            head.names,
            self.batches,
            head.options,
            head.notices,
            faults=head.faults,
            is_delimited=True,
        )
        self.checks = RowChecks(self.table, head.line, trusts_quotes=bool(given.quote))
        # The standard dialect is only assumed. It may change in how it reads the marks
        # that no row has had yet.
        is_assumed = dialect.quote == '"' and not dialect.escapes_with_backslash
        self.unseen_marks = set(telling_marks(dialect) if is_assumed else ())
        self._use(dialect)

    def batches(self) -> Iterator[RawBatch]:
        footer = self.given.skip_footer or self.earlier.options.skip_footer or 0
        size, line, rest = batch_bytes(self.width), self.first_line, b""
        for block, is_tail in blocks_of_lines(self.content, line, size, footer):
            data = rest + block
            check_line_lengths(data, line)
            if is_tail:
                batch = self._parse_tail(data, line)
            else:
                batch, used, lines = self._parse(data, line)
                self.unseen_marks = {
                    mark for mark in self.unseen_marks if data.find(mark, 0, used) < 0
                }
                line, rest = line + lines, data[used:]
                if len(rest) > MAX_ROW_BYTES:
                    raise too_long_error(line)
            if len(batch):
                yield batch
        self.table.faults.check()

    def _use(self, dialect: Dialect) -> None:
        self.dialect = dialect
        found = {
            "quote": dialect.quote or "none",
            "escape": "backslash" if dialect.escapes_with_backslash else "double",
        }
        self.table.options = self.table.options.model_copy(update=found)

    def _parse(self, data: bytes, line: int) -> tuple[RawBatch, int, int]:
        """The whole rows at the start of `data`, and the bytes and lines they take."""
        regular = arrow_csv.regular_rows(data, self.dialect)
        count = count_lines(regular)
        if regular and (batch := self._parse_with_arrow(regular, line, count)):
            return batch, len(regular), count
        written = data.splitlines(True)
        lines = decode_lines(written, line, self.table.faults)
        rows = self._split(lines, line, is_tail=False)
        if rows and rows[-1].flaw == "unfinished":  # It may go on in the next block.
            del written[rows.pop().line - line :]
        return self._batch(rows, lines, line), sum(map(len, written)), len(written)

    def _parse_tail(self, data: bytes, line: int) -> RawBatch:
        written = data.rstrip(_END_OF_FILE_MARKS).splitlines(True)
        lines = decode_lines(written, line, self.table.faults)
        rows = self._split(lines, line, is_tail=True)
        if (
            rows and rows[-1].flaw == "unfinished"
        ):  # It is no note, whatever it looks like.
            self.checks.has_closed_quotes(rows.pop())
        tail, faults = rows[-TAIL_ROWS:], self.table.faults
        end, notices = find_table_end(
            tail, self.width, self.given, self.earlier, faults, self._read_all_but
        )
        self.table.notify(*notices)
        return self._batch(rows[: len(rows) - len(tail) + end], lines, line)

    def _read_all_but(self, count: int) -> Iterator[RawBatch]:
        shorter = copy(self)
        shorter.given = self.given.model_copy(update={"skip_footer": count})
        with suppress(FaultyFileError):  # The caller's own pass will raise it.
            yield from shorter.batches()

    def _split(self, lines: list[str], line: int, is_tail: bool) -> list[DelimitedRow]:
        """The first odd row may come late, and show that the dialect is another."""
        rows = list(split_rows(lines, self.dialect, line))
        if not any(r.flaw or r.lines > 1 or len(r.cells) != self.cells for r in rows):
            return rows
        whole = lines if is_tail else without_unfinished_row(lines, self.dialect)
        other = choose_quoting(whole, self.dialect, self.given)
        if other.shortest_run == 1:  # Or two spaces may stand around an empty cell.
            single = replace(other, shortest_run=0)
            other = min(other, single, key=partial(count_bad_lines, whole))
        changes = marks_read_differently(self.dialect, other)
        if not changes or not changes <= self.unseen_marks:
            return rows
        self._use(other)
        self.unseen_marks = set()
        return list(split_rows(lines, other, line))

    def _parse_with_arrow(self, data: bytes, line: int, count: int) -> RawBatch | None:
        dialect = self.dialect
        if self.checks.header_line and self.checks.header_line in data:
            return None
        columns = arrow_csv.parse_block(
            data, dialect, self.cells, self.table.numeric_types
        )
        if not columns or any(c.null_count < len(c) for c in columns[self.width :]):
            return None
        rows, columns = len(columns[0]), columns[: self.width]
        if rows < count and may_join_rows(data, dialect, self.cells):
            return None
        if rows < count and len(data) > MAX_ROW_BYTES and _may_be_too_long(columns):
            return None
        if (blank := arrow_csv.blank_rows(columns)) is not None:
            if dialect.unquoted_missing:  # A row of `NA` is not blank.
                return None
            columns = [column.filter(pc.invert(blank)) for column in columns]
            self.table.notify(EMPTY_ROWS)
        if b"'" in data and _MAY_HAVE_ESCAPE.search(data):
            columns = [
                pc.replace_substring_regex(column, _FORMULA_ESCAPE.pattern, r"\1")
                if column.type == pa.string()
                else column
                for column in columns
            ]

        def locate(row: int) -> str:
            lines = decode_lines(data.splitlines(True), line, Faults())
            return (
                f"line {next(islice(split_rows(lines, dialect, line), row, None)).line}"
            )

        return RawBatch(columns, locate)

    def _batch(self, rows: list[DelimitedRow], lines: list[str], line: int) -> RawBatch:
        for row in (row for row in rows if row.lines > 1):  # Lines are checked already.
            start = row.line - line
            if len("".join(lines[start : start + row.lines]).encode()) > MAX_ROW_BYTES:
                raise too_long_error(row.line)
        rows = self.checks.sound_rows(rows, lines, line, self.dialect)
        cells = (row.cells for row in rows)
        columns: Sequence[Sequence[str]] = list(zip(*cells, strict=False))[: self.width]
        if _MAY_HAVE_ESCAPE.search("".join(lines).encode()):
            columns = [list(map(unescape_formula, column)) for column in columns]
        return RawBatch(columns or [()], lambda row: f"line {rows[row].line}")
