"""Finding the table in a sheet or text file: below its title, above its notes."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from app.errors import InvalidInputError, Notice
from app.tabular.inference.column_types import is_value, is_word
from app.tabular.options import ReadOptions
from app.tabular.parsing.text import normalize, quote
from app.tabular.readers.source import no_rows_error

HEAD_ROWS = 60
TAIL_ROWS = 120

_NOTE = re.compile(
    r"(data )?(sources?|notes?|quelle|fuente|fonte)\s*:|©|[*#]+ |```|\(\d+ rows?\b"
    r"|(copyright|generated|exported|downloaded|last updated)\b.* ",
    re.IGNORECASE,
)
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt):?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class TextRow:
    """A row that is not blank, as text cells."""

    line: int  # Where it starts, from 1.
    cells: list[str]
    after_gap: bool  # A blank row is above it.

    @property
    def filled(self) -> list[str]:
        return [cell for cell in map(normalize, self.cells) if cell]

    @property
    def extent(self) -> int:
        """The number of cells up to its last filled one."""
        end = len(self.cells)
        while end and not self.cells[end - 1].strip():
            end -= 1
        return end


@dataclass(frozen=True)
class TableStart:
    """Where a table starts."""

    index: int  # Of its first row, among those that were looked at.
    has_header: bool
    notices: list[Notice]


def find_table_start(
    rows: Sequence[TextRow], options: ReadOptions, expected: Collection[str]
) -> TableStart:
    """Find the header among a file's first rows. It may have the `expected` names."""
    if not rows:
        raise no_rows_error()
    if expected and options.header is not False:
        for index, row in enumerate(rows):
            if len(set(row.filled).intersection(expected)) == len(expected):
                return TableStart(index, True, [])
    index = _first_row_below_titles(rows) if options.skip_rows is None else 0
    notices = []
    has_header = options.header
    if has_header is None:
        has_header = _is_header(rows[index], rows[index + 1 :])
    # With no header to part them from the data, rows with many blanks are data too.
    while index and not has_header and _is_same_block(rows[index - 1], rows[index]):
        index -= 1
    if index:
        notices.append(_skipped_lines_notice(rows[:index], "above", "skip_rows"))
    if options.header is None and not has_header:
        message = (
            f"Line {rows[index].line} looks like data, so the columns are named "
            "column_1, column_2 and so on. If it is the header, set `header`."
        )
        notices.append(Notice(code="no_header", message=message))
    if has_header and rows[index + 1 :] and set(rows[index + 1].filled) == {"-"}:
        message = (
            f"Line {rows[index + 1].line} has only dashes, and is kept as a row. If it "
            "stands for units or underlines the header, remove it."
        )
        notices.append(Notice(code="row_of_dashes", message=message))
    return TableStart(index, has_header, notices)


def _is_same_block(row: TextRow, below: TextRow) -> bool:
    return len(row.cells) == len(below.cells) and not below.after_gap


def _first_row_below_titles(rows: Sequence[TextRow]) -> int:
    extents = Counter(row.extent for row in rows)
    width = max(extents, key=lambda extent: (extents[extent], extent))
    index = 0
    for row, below in pairwise(rows):
        sparse = len(row.filled) * 2 <= width or below.after_gap
        spaced_prose = len(row.cells) < width - 1 or row.cells[0].startswith("#")
        is_title = row.extent < width and (sparse or spaced_prose)
        # A title with commas in it can be as wide as the table.
        set_apart = row.extent < width or below.after_gap
        if not (
            is_title
            or (set_apart and _looks_like_column_names(below, rows[index + 2 :]))
        ):
            break
        index += 1
    if index and not rows[index].after_gap and len(rows[index - 1].filled) > 1:
        # A header with few names is not a title, if data comes right below it.
        return index - any(map(is_value, rows[index].filled))
    return index


def _cells_above_values(row: TextRow, body: Sequence[TextRow]) -> list[str]:
    """A row's cells in the columns that hold numbers, dates or booleans below it."""
    cells = []
    for index, cell in enumerate(row.cells):
        below = [normalize(r.cells[index]) for r in body[:8] if index < len(r.cells)]
        if sum(map(is_value, below)) > sum(map(is_word, below)):
            cells.append(normalize(cell))
    return cells


def _looks_like_column_names(row: TextRow, body: Sequence[TextRow]) -> bool:
    """Whether a row has only words, where the rows below have two or more values."""
    return (
        all(map(is_word, row.filled))
        and sum(map(bool, _cells_above_values(row, body))) > 1
    )


def _is_header(first: TextRow, body: Sequence[TextRow]) -> bool:
    """Whether the first row differs from those below, as names do from values."""
    cells = _cells_above_values(first, body)
    if any(map(is_word, cells)):
        return True
    values = list(filter(is_value, cells))
    if not values:
        return True
    if all(cell.isdecimal() for cell in values):
        numbers = [int(cell) for cell in values]
        steps = {after - before for before, after in pairwise(numbers)}
        years = min(numbers) >= 1800 and max(numbers) <= 2100 and 0 not in steps
        if len(values) > 1 and (years or (numbers[0] == 0 and steps == {1})):
            return True
    recurs = any(
        is_word(normalize(cell)) and row.cells[index : index + 1] == [cell]
        for index, cell in enumerate(first.cells)
        for row in body
    )
    if recurs or len(set(values)) < len(values):
        return False
    raise InvalidInputError(
        "ambiguous_header",
        f"Line {first.line} may be the header or a row of data: it has "
        f"{quote(values[0])} where a name should be. Set the `header` option to true "
        "or false.",
    )


def find_table_end(
    rows: Sequence[TextRow], width: int, options: ReadOptions
) -> tuple[int, list[Notice]]:
    """How many of a file's last rows are data, and a notice of any that are not."""
    if options.skip_footer is not None:
        return max(0, len(rows) - options.skip_footer), []
    end = len(rows)
    for index in range(len(rows) - 1, max(0, len(rows) - 20), -1):
        row = rows[index]
        if not _may_be_note(row, width):
            break
        if _is_note(row, rows[:index], width):
            end = index
    if end > 2:
        _reject_totals_row(rows[end - 1], rows[: end - 1])
    return end, [_skipped_lines_notice(rows[end:], "below", "skip_footer")] if rows[
        end:
    ] else []


def _may_be_note(row: TextRow, width: int) -> bool:
    filled = row.filled
    if width == 1 or not filled or not is_word(filled[0]):
        return False
    if _NOTE.match(filled[0]) and (row.after_gap or len(row.cells) != width):
        return True
    return (
        row.extent == 1 if len(row.cells) == width else not any(map(is_value, filled))
    )


def _is_note(row: TextRow, above: Sequence[TextRow], width: int) -> bool:
    """Whether a row reads as a remark, and not as a name with its values left out."""
    labels = [normalize(r.cells[0]) for r in above[-20:] if not _may_be_note(r, width)]
    if _NOTE.match(row.filled[0]):
        return row.after_gap or not any(map(_NOTE.match, labels))
    words = " ".join(row.filled).count(" ") + 1
    if row.after_gap and len(row.cells) != width:
        return words > len(row.filled) + 1
    longest = max((label.count(" ") + 1 for label in labels), default=0)
    set_apart = row.after_gap or not any(map(is_word, labels))
    return set_apart and words > longest + 1


def _reject_totals_row(last: TextRow, above: Sequence[TextRow]) -> None:
    label, *others = last.filled or [""]
    if not _TOTAL.fullmatch(label) or not others or any(map(is_word, others)):
        return
    if not any(label in row.filled for row in above):
        raise InvalidInputError(
            "totals_row",
            f"Line {last.line} starts with {quote(label)}, so it may hold totals and "
            "not data. Remove it, or set the `skip_footer` option: to the number of "
            "rows to leave out at the end, or to 0 to keep it.",
        )


def _skipped_lines_notice(rows: Sequence[TextRow], side: str, option: str) -> Notice:
    first, last = rows[0].line, rows[-1].line
    lines = f"line {first}" if first == last else f"lines {first} to {last}"
    start = quote(" ".join(rows[0].filled))
    return Notice(
        code="skipped_lines",
        message=f"Left out {lines}, {side} the table: {start}. "
        f"The `{option}` option overrides this.",
    )
