"""Where a table starts: below its titles, and with a header of any height or none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from app.errors import Notice
from app.tabular.earlier import EarlierFile
from app.tabular.faults import Faults
from app.tabular.options import ReadOptions
from app.tabular.parsing.text import quote
from app.tabular.readers.layout.evidence import RowEvidence, stands_above_values
from app.tabular.readers.layout.header_rows import continues_header
from app.tabular.readers.layout.names import column_names
from app.tabular.readers.layout.row_names import has_row_names
from app.tabular.readers.layout.rows import TextRow, commonest, skipped_lines_notice
from app.tabular.readers.layout.totals import check_first_row
from app.tabular.readers.source import no_rows_error, unique_names

_MOST_HEADER_ROWS = 5
_MOST_PREAMBLE_ROWS = 50


@dataclass(frozen=True)
class TableStart:
    """Places are among the rows that were looked at."""

    first: int  # of the header or, without one, of the data
    body: int  # of the data
    names: list[str]  # as written, and empty without a header
    notices: list[Notice]
    options: ReadOptions  # with what was found
    # Whether a copy of the header further down cannot be data.
    has_names_above_values: bool = False


def find_table_start(
    rows: Sequence[TextRow], options: ReadOptions, earlier: EarlierFile, faults: Faults
) -> TableStart:
    """Find the header among a file's first rows."""
    if not rows:
        raise no_rows_error()
    first_rows = _FirstRows(rows, options, earlier)
    first, body = first_rows.find_header(faults)
    header, notices = rows[first:body], []
    if first:
        notices.append(skipped_lines_notice(rows[:first], "above", "skip_rows"))
    if header:
        names = first_rows.names(first, body)
        notices += _header_notices(header, rows[body:], options)
        if len(names) > len(header[0].cells) and not options.unquoted_missing:
            notices.append(_row_names_notice(header[0]))
    else:
        names = [""] * len(rows[first].cells)
        if options.header is None and earlier.options.header is not False:
            notices.append(_no_header_notice(rows[first]))
    if header and options.header_rows is None and not earlier.required:
        check_first_row(rows[body:], len(header), faults)
    found = {
        "header": bool(header),
        "header_rows": len(header) or None,
        "skip_rows": rows[first].line - 1,
    }
    options = options.model_copy(update=found)
    is_distinct = len(header) == 1 and stands_above_values(header[0], rows[body:])
    return TableStart(first, body, names, notices, options, is_distinct)


class _FirstRows:
    """The first rows of a file. Methods take and give places among them."""

    def __init__(
        self, rows: Sequence[TextRow], options: ReadOptions, earlier: EarlierFile
    ) -> None:
        self.rows, self.options, self.earlier = rows, options, earlier
        table = [row for row in rows if not _is_comment(row)] or rows
        self.width = commonest(row.extent for row in table)

    def find_header(self, faults: Faults) -> tuple[int, int]:
        """Where it starts and ends. Without a header, both are the first data row."""
        options = self.options
        if (known := self._row_with_known_names()) is not None:
            return known, self._header_end(known, known)
        index = self._first_row_below_titles() if options.skip_rows is None else 0
        if options.header is False or not self._is_header(index, faults):
            first = self._first_row_without_header(index)
            return first, first
        first = index
        while options.header_rows is None and self._is_below_group_labels(first):
            first -= 1
        return first, self._header_end(first, index)

    def names(self, first: int, body: int) -> list[str]:
        header = [self._aligned(index) for index in range(first, body)]
        return column_names(header, max(len(row.cells) for row in header))

    def _evidence(self, index: int) -> RowEvidence:
        return RowEvidence(self._aligned(index), self.rows[index + 1 :])

    def _row_with_known_names(self) -> int | None:
        known = set(self.earlier.required or self.earlier.columns)
        if self.options.header is False or self.options.header_rows or not known:
            return None
        # The first that has them, unless the earlier file's own line does.
        line = (self.earlier.options.skip_rows or 0) + 1
        for index, row in sorted(enumerate(self.rows), key=lambda r: r[1].line != line):
            if known.intersection(row.filled) and known.issubset(
                unique_names(self._aligned(index).cells)
            ):
                return index
        return None

    def _first_row_below_titles(self) -> int:
        rows, index = self.rows, self._row_below_preamble()
        while index + 1 < len(rows) and self._is_title(index):
            index += 1
        if not index or rows[index].after_gap or len(rows[index - 1].filled) < 2:
            return index
        # A header with few names is no title, if data comes right below it.
        is_as_wide = len(rows[index - 1].cells) >= self.width
        is_above_data = is_as_wide and self._evidence(index).verdict == "data"
        return index - 1 if is_above_data else index

    def _row_below_preamble(self) -> int:
        """The header, if a blank row parts it from rows of some other shape."""
        if self.rows[0].extent == self.width:
            return 0
        gaps = [n for n, row in enumerate(self.rows) if n and row.after_gap]
        near = [index for index in gaps if index < _MOST_PREAMBLE_ROWS]
        return next(filter(self._is_plainly_header, near), 0)

    def _is_title(self, index: int) -> bool:
        row, below = self.rows[index : index + 2]
        if row.is_rule:
            return True
        if self._aligned(index) is not row:
            return False
        is_comment = _is_comment(row) and not _is_comment(self.rows[-1])
        if is_comment and (_is_comment(below) or row.extent != self.width):
            return True
        is_sparse = len(row.filled) * 2 <= self.width or below.after_gap
        if row.extent < self.width and (is_sparse or len(row.cells) < self.width - 1):
            return True
        # A title with commas in it can be as wide as the table.
        is_set_apart = row.extent < self.width or below.after_gap or is_comment
        return is_set_apart and self._is_plainly_header(index + 1)

    def _is_plainly_header(self, index: int) -> bool:
        evidence = self._evidence(index)
        return (
            self.rows[index].extent >= self.width
            and len(evidence.names_above_values) > 1
            and not evidence.has_data
        )

    def _is_header(self, index: int, faults: Faults) -> bool:
        if self.options.header or self.options.header_rows:
            return True
        evidence = self._evidence(index)
        verdict = evidence.verdict
        if self.earlier.options.header is False:
            skipped = self.earlier.options.skip_rows or 0
            is_below_skipped = self.rows[index].line > skipped
            return is_below_skipped and verdict == "names" and evidence.has_names
        if verdict == "unclear" and not self.earlier.options.header:
            row = self.rows[index]
            faults.add(
                "ambiguous_header",
                f"Line {row.line} may be the header or a row of data: "
                f"{quote(', '.join(row.filled))}.",
                "Set the `header` option to true or false.",
            )
        return verdict != "data"

    def _first_row_without_header(self, index: int) -> int:
        # With no header to part them from the data, rows with many blanks are data too.
        while index and self._is_same_block(index):
            index -= 1
        skipped = self.earlier.options.skip_rows or 0
        while (
            self.options.skip_rows is None
            and self.rows[index].line <= skipped
            and index + 1 < len(self.rows)
            and (
                len(self.rows[index].cells) != len(self.rows[-1].cells)
                or self._evidence(index).verdict == "names"
            )
        ):
            index += 1
        return index

    def _is_same_block(self, index: int) -> bool:
        """Whether a row adjoins the one above it, and has as many cells."""
        above, row = self.rows[index - 1 : index + 1]
        return len(above.cells) == len(row.cells) and not row.after_gap

    def _is_below_group_labels(self, index: int) -> bool:
        if not index or not self._is_same_block(index):
            return False
        above = self.rows[index - 1]
        if above.is_rule or _is_comment(above):
            return False
        return len(above.filled) > 1 or not above.cell(0)

    def _header_end(self, first: int, names: int) -> int:
        if self.options.header_rows:
            return min(first + self.options.header_rows, len(self.rows))
        end = names + 1
        last = min(first + _MOST_HEADER_ROWS, len(self.rows) - 1)
        earlier_end = first + (self.earlier.options.header_rows or 1)
        while end < last and continues_header(
            self.rows[first:end], self.rows[end:], self.width, end < earlier_end
        ):
            end += 1
        return end

    def _aligned(self, index: int) -> TextRow:
        """The row, moved as a header must be to stand above its columns."""
        row = self.rows[index]
        is_one_long = len(row.cells) == len(self.rows[-1].cells) + 1
        if is_one_long and row.cells[0] == "#":  # NumPy's header
            return replace(row, cells=row.cells[1:])
        is_one_short = row.extent == len(row.cells) == self.width - 1
        if is_one_short and has_row_names(row, self.rows[index + 1 :], self.options):
            return replace(row, cells=["", *row.cells])
        return row


def _is_comment(row: TextRow) -> bool:
    return row.cells[0].startswith("#")


def _no_header_notice(row: TextRow) -> Notice:
    message = (
        f"Line {row.line} looks like data, so the columns are named column_1, "
        "column_2 and so on. If it is the header, set `header`."
    )
    return Notice(code="no_header", message=message)


def _row_names_notice(row: TextRow) -> Notice:
    message = (
        f"Line {row.line} has one name less than the rows have cells, so their first "
        "cells are read as row names, in column_1. If not, add the missing name."
    )
    return Notice(code="row_names", message=message)


def _header_notices(
    header: Sequence[TextRow], body: Sequence[TextRow], options: ReadOptions
) -> list[Notice]:
    notices = []
    if len(header) > 1 and options.header_rows is None:
        message = (
            f"Lines {header[0].line} to {header[-1].line} are read as the header. "
            "The `header_rows` option overrides this."
        )
        notices.append(Notice(code="header_rows", message=message))
    if body and set(body[0].filled) == {"-"}:
        message = (
            f"Line {body[0].line} has only dashes, and is kept as a row. If it stands "
            "for units or underlines the header, count it in `header_rows`."
        )
        notices.append(Notice(code="row_of_dashes", message=message))
    return notices
