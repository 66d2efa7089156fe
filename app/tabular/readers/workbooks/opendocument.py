"""What the library drops of an ods sheet: merges, durations and bare formulas."""

import re
import zipfile
from collections.abc import Iterator
from datetime import timedelta
from itertools import islice, product, repeat
from pathlib import Path
from typing import IO
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from app.tabular.readers.workbooks.cells import Grid, Place

_TABLE, _OFFICE, _STYLE, _NUMBER = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("table", "office", "style", "datastyle")
)
_SHEET, _ROW = f"{_TABLE}table", f"{_TABLE}table-row"
_CELL_PARTS = {
    f"{_TABLE}table-cell",
    "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}p",
}
_HEIGHT, _WIDTH = f"{_TABLE}number-rows-spanned", f"{_TABLE}number-columns-spanned"
_FORMULA, _TIME_VALUE = f"{_TABLE}formula", f"{_OFFICE}time-value"
_VALUES = {
    f"{_OFFICE}{kind}value" for kind in ("", "string-", "date-", "time-", "boolean-")
}
_DURATION = re.compile(
    r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?",
)
_BOOLEAN_FORMULAS = {"of:=TRUE()": True, "of:=FALSE()": False}
_MAX_COLUMNS = 1 << 14
_MOST_UNCACHED = 1 << 20


def mend_ods(path: Path, name: str, grid: Grid) -> list[Place]:
    """Correct the grid, and give the places of formulas that have no value."""
    with zipfile.ZipFile(path) as archive:
        styles = _Styles()
        if "styles.xml" in archive.namelist():
            for element in ElementTree.fromstring(archive.read("styles.xml")).iter():
                styles.note(element)
        with archive.open("content.xml") as stream:
            return _mend(_cells(stream, name, styles), styles, grid)


class _Styles:
    """Which styles show a time as `[h]:mm`, and each column's style."""

    def __init__(self) -> None:
        self.of_columns: list[str | None] = []
        self._formats: dict[str | None, str | None] = {}
        self._durations: set[str] = set()

    def note(self, element: Element) -> None:
        name = element.get(f"{_STYLE}name", "")
        if element.tag == f"{_STYLE}style":
            inherited = self._formats.get(element.get(f"{_STYLE}parent-style-name"))
            self._formats[name] = element.get(f"{_STYLE}data-style-name", inherited)
        elif element.get(f"{_NUMBER}truncate-on-overflow") == "false":
            self._durations.add(name)
        elif element.tag == f"{_TABLE}table-column":
            count = min(
                _repeats(element, "columns"), _MAX_COLUMNS - len(self.of_columns)
            )
            self.of_columns += repeat(
                element.get(f"{_TABLE}default-cell-style-name"), count
            )

    def is_duration(self, cell: Element, column: int) -> bool:
        default = self.of_columns[column] if column < len(self.of_columns) else None
        style = cell.get(f"{_TABLE}style-name", default)
        return self._formats.get(style) in self._durations


def _cells(
    stream: IO[bytes], name: str, styles: _Styles
) -> Iterator[tuple[Element, range, range]]:
    """Each cell of a sheet, with the rows and columns over which it is repeated."""
    row, inside = 0, False
    for event, element in ElementTree.iterparse(stream, ("start", "end")):
        tag = element.tag
        if tag == _SHEET:
            if inside:
                return
            inside = event == "start" and element.get(f"{_TABLE}name") == name
            styles.of_columns.clear()
        elif event == "start" or tag in _CELL_PARTS:
            continue
        elif tag != _ROW:
            styles.note(element)
        else:
            if inside:
                rows, column = range(row, row + _repeats(element, "rows")), 0
                row = rows.stop
                for cell in element:
                    columns = range(column, column + _repeats(cell, "columns"))
                    column = columns.stop
                    yield cell, rows, columns
            element.clear()


def _mend(
    cells: Iterator[tuple[Element, range, range]], styles: _Styles, grid: Grid
) -> list[Place]:
    uncached: list[Place] = []
    for cell, rows, columns in cells:
        height, width = int(cell.get(_HEIGHT, 1)), int(cell.get(_WIDTH, 1))
        if height > 1 or width > 1:
            grid.merges += [
                ((rows.start, column), (rows.start + height - 1, column + width - 1))
                for column in columns[: len(grid.columns)]
            ]
        formula = cell.get(_FORMULA, "")
        if formula and not len(cell) and _VALUES.isdisjoint(cell.attrib):
            places = product(rows[:_MOST_UNCACHED], columns[:_MAX_COLUMNS])
            uncached += islice(places, _MOST_UNCACHED - len(uncached))
            continue
        # LibreOffice saves Excel's booleans as these formulas, with numbers as values.
        value: bool | timedelta | None = _BOOLEAN_FORMULAS.get(formula)
        if found := _DURATION.fullmatch(cell.get(_TIME_VALUE, "")):
            days, hours, minutes, seconds = (float(n or 0) for n in found.groups()[1:])
            span = timedelta(days, seconds, hours=hours, minutes=minutes)
            if found[1] or span.days or styles.is_duration(cell, columns.start):
                value = -span if found[1] else span
        if value is not None:
            rows = rows[: max(0, grid.height - rows.start)]
            for column in grid.columns[columns.start : columns.stop]:
                column[rows.start : rows.stop] = [value] * len(rows)
    return uncached


def _repeats(element: Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}-repeated", 1))
