"""A sheet's cells, from the library's Python values to numbers and text."""

import math
from array import array
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

from python_calamine import CellError, CellErrorType

type Place = tuple[int, int]  # A row and a column, from 0.
type Merge = tuple[Place, Place]  # Its first and its last cell.

# Among values these stand for none. Any other error is a stray word, as in a CSV file.
_MISSING_ERRORS = (
    CellErrorType.Div0,
    CellErrorType.NA,
    CellErrorType.Name,
    CellErrorType.Null,
    CellErrorType.Num,
    CellErrorType.Ref,
    CellErrorType.Value,
)
# What shows in place of a formula with no value. It is neither a word nor a number.
_UNCACHED = "#N/A"


class SheetColumn(NamedTuple):
    """Each cell is in one of the two, or in neither. They start at the top row."""

    numbers: array[float]  # NaN where there is none.
    texts: list[str | None]
    letters: str  # As the spreadsheet names it.
    uncached: list[int]  # The rows of formulas that were saved with no value.
    has_durations: bool  # Which are among `numbers`, in seconds.


class Grid:
    """A sheet's cells by column, while they are being mended."""

    def __init__(self, rows: list[list[Any]], merges: list[Merge]) -> None:
        self.height = len(rows)
        self.columns = [list(column) for column in zip(*rows, strict=True)]
        self.merges = merges
        self._uncached: dict[int, list[int]] = {}

    def mark_uncached(self, places: Iterable[Place]) -> None:
        """Note formulas with no value, which may lie beyond the cells with one."""
        for row, column in places:
            self.height = max(self.height, row + 1)
            self.columns += [[] for _ in range(len(self.columns), column + 1)]
            self._uncached.setdefault(column, []).append(row)
        for index, cells in enumerate(self.columns):
            cells += [None] * (self.height - len(cells))
            for row in self._uncached.get(index, ()):
                cells[row] = _UNCACHED

    def finish(self) -> list[SheetColumn]:
        """The columns, from the first that holds anything."""
        self._fill_merges()
        columns: list[SheetColumn] = []
        for index, cells in enumerate(self.columns):
            if columns or cells.count(None) < len(cells):
                uncached = self._uncached.get(index, [])
                has_durations = timedelta in map(type, cells)
                columns.append(
                    SheetColumn(
                        *_split(cells), _letters(index), uncached, has_durations
                    )
                )
            cells.clear()
        return columns

    def _fill_merges(self) -> None:
        """Give a merged cell's value to each of its rows, in its first column."""
        merges = [
            (self.columns[left], top, min(bottom + 1, self.height))
            for (top, left), (bottom, _) in self.merges
            if top < min(bottom, self.height) and left < len(self.columns)
        ]
        if not merges:
            return
        width = len(self.columns)
        filled = [row.count(None) < width for row in zip(*self.columns, strict=True)]
        first = min(top for _, top, _ in merges)
        header = first if self._has_group_labels(first) else None
        for cells, top, stop in merges:
            # A merge ends at the next value, as pandas makes those of ods too tall.
            below = (row for row in range(top + 1, stop) if cells[row] is not None)
            end = next(below, stop)
            # A title or a whole header that is two rows tall is still one row.
            if top != header and any(filled[top + 1 : end]):
                cells[top:end] = [cells[top]] * (end - top)

    def _has_group_labels(self, row: int) -> bool:
        """Whether a row has only text, some of which is merged sideways."""
        return all(
            isinstance(cells[row], str | None) for cells in self.columns
        ) and any(
            top == row and left < right for (top, left), (_, right) in self.merges
        )


def _letters(column: int) -> str:
    before, last = divmod(column, 26)
    return (_letters(before - 1) if before else "") + chr(ord("A") + last)


def _split(cells: list[Any]) -> tuple[array[float], list[str | None]]:
    kinds = set(map(type, cells))
    if int in kinds:
        cells = [float(cell) if type(cell) is int else cell for cell in cells]
    if timedelta in kinds:
        cells = list(map(_seconds, cells))
    numbers = array("d", [cell if type(cell) is float else math.nan for cell in cells])
    texts = [
        cell if type(cell) is str else None if type(cell) is float else _text(cell)
        for cell in cells
    ]
    return numbers, texts


def _seconds(cell: Any) -> Any:
    """A cell of a column of durations, in which a time of day is one more."""
    if type(cell) is time:
        cell = datetime.combine(date.min, cell) - datetime.min
    return cell.total_seconds() if type(cell) is timedelta else cell


def _text(cell: object) -> str | None:
    match cell:
        case None:
            return None
        case bool():
            return "true" if cell else "false"
        case CellError():
            return None if cell.type in _MISSING_ERRORS else cell.value
        case datetime() | time():
            return str(cell).rstrip("0") if cell.microsecond else str(cell)
        case _:
            return f"{cell} 00:00:00"
