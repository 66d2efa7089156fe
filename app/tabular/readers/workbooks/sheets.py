"""Choosing a workbook's sheet, and reading it as a table."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import InvalidInputError, Notice
from app.tabular.earlier import EarlierFile
from app.tabular.faults import Faults
from app.tabular.options import ReadOptions
from app.tabular.parsing import text as texts
from app.tabular.parsing.arrow_types import as_text
from app.tabular.parsing.cells import RawColumn
from app.tabular.readers.content import FileContent
from app.tabular.readers.layout.grid import open_grid
from app.tabular.readers.layout.rows import HEAD_ROWS
from app.tabular.readers.source import RawTable, check_width, no_rows_error
from app.tabular.readers.workbooks.book import Book, open_book
from app.tabular.readers.workbooks.cells import SheetColumn

_THREE_DECIMALS = r"^-?[1-9]\d{0,2}\.\d{3}$"
_UNCACHED_REMEDY = (
    "The program that wrote the workbook did not calculate it. Open it in Excel or "
    "LibreOffice and save it again, or write values in place of formulas."
)


def open_workbook(
    content: FileContent, extension: str, options: ReadOptions, earlier: EarlierFile
) -> RawTable:
    with open_book(content, extension) as book:
        name, columns = _choose_sheet(book, options.sheet, earlier)
    if not columns:
        raise no_rows_error()
    check_width(len(columns))
    sheet = _Sheet(columns)
    chosen = options.model_copy(update={"sheet": name})
    table = open_grid(sheet.text, sheet.column, chosen, earlier, sheet.faults)
    table.types = [pa.duration("s") if c.has_durations else pa.null() for c in columns]
    if table.options.header:
        top = table.options.skip_rows or 0
        for index in range(len(columns)):
            sheet.add_uncached(index, top + np.arange(table.options.header_rows or 1))
        sheet.faults.check()
    if options.sheet is None and len(book.is_visible) > 1:
        message = (
            f"Read the sheet {texts.quote(name)}, of {_listed(book)}. The `sheet` "
            "option chooses another."
        )
        table.notices.insert(0, Notice(code="sheet_chosen", message=message))
    return table


def _choose_sheet(
    book: Book, wanted: str | int | None, earlier: EarlierFile
) -> tuple[str, list[SheetColumn]]:
    """The sheet asked for, or else the one that is most like an earlier file's.

    Failing that, it is the first that holds more than a column of notes.
    """
    names = list(book.is_visible)
    if wanted is not None:
        is_place = type(wanted) is int and wanted in range(len(names))
        name = names[int(wanted)] if is_place else wanted
        if not isinstance(name, str) or name not in names:
            raise InvalidInputError(
                "unknown_sheet",
                f"The workbook has no sheet {texts.quote(wanted)}. It has "
                f"{_listed(book)}.",
                ("options", "sheet"),
            )
        return name, book.load(name)
    visible = [name for name in names if book.is_visible[name]]
    # Most workbooks have a `Sheet1`, so that name alone is no proof.
    if isinstance(known := earlier.options.sheet, str) and known in names:
        columns = book.load(known)
        if columns and (len(names) == 1 or _has_names(columns, earlier)):
            return known, columns
    best: tuple[str, list[SheetColumn]] = "", []
    most, settled = 0, False
    for name in visible:
        columns = book.load(name)
        if earlier.required and _has_names(columns, earlier):
            return name, columns
        if not settled and (count := _cell_count(columns)) > most:
            best, most = (name, columns), count
            settled = len(columns) > 2 and len(columns[0].texts) > 1
        if settled and not earlier.required:
            break
    return best


def _has_names(columns: list[SheetColumn], earlier: EarlierFile) -> bool:
    if earlier.options.header is False:
        return len(columns) >= len(earlier.required)
    found = {
        texts.normalize(cell).casefold()
        for column in columns
        for cell in _text(column, HEAD_ROWS).drop_null().to_pylist()
    }
    return all(name.casefold() in found for name in earlier.required)


def _cell_count(columns: list[SheetColumn]) -> int:
    return sum(
        len(cells) - cells.count(None) + int(np.sum(~np.isnan(numbers)))
        for numbers, cells, *_ in columns
    )


def _listed(book: Book) -> str:
    return ", ".join(map(texts.quote, list(book.is_visible)[:20]))


def _text(column: SheetColumn, rows: int | None = None) -> pa.Array:
    numbers = pa.array(np.asarray(column.numbers)[:rows], from_pandas=True)
    return pc.coalesce(pa.array(column.texts[:rows], pa.string()), as_text(numbers))


class _Sheet:
    """A sheet's cells as text, to find the table in, and as they are, to read it."""

    def __init__(self, columns: list[SheetColumn]) -> None:
        self.text = pa.record_batch(list(map(_text, columns)), [""] * len(columns))
        self.faults = Faults()
        self._numbers = [np.asarray(column.numbers) for column in columns]
        self._uncached = [(column.letters, column.uncached) for column in columns]

    def column(self, index: int, rows: texts.Indices) -> RawColumn:
        self.add_uncached(index, rows)
        text, numbers = self.text[index].take(rows), self._numbers[index][rows]
        is_number = ~np.isnan(numbers)
        if 0 < np.count_nonzero(is_number) == len(text) - text.null_count:
            values = pa.array(numbers, from_pandas=True)
            known = numbers[is_number]
            is_whole = (known == np.rint(known)) & (np.abs(known) < 2**63)
            return values.cast(pa.int64(), safe=False) if is_whole.all() else values
        if not is_number.any():
            return text
        # The text 1.234 may mean 1234, but the number does not.
        typed = pc.and_(pc.match_substring_regex(text, _THREE_DECIMALS), is_number)
        if not typed.true_count:
            return text
        pairs = zip(text.to_pylist(), typed.to_pylist(), strict=True)
        return [float(cell) if is_typed else cell for cell, is_typed in pairs]

    def add_uncached(self, index: int, rows: texts.Indices) -> None:
        """Add a fault if some of these cells are formulas with no value."""
        letters, uncached = self._uncached[index]
        if not uncached or not (found := rows[np.isin(rows, uncached)]).size:
            return
        cells = ", ".join(f"{letters}{row + 1}" for row in found[:3])
        more = f" and {len(found) - 3:,} more below" * (len(found) > 3)
        description = f"A formula has no saved value in {cells}{more}."
        self.faults.add("uncached_formula", description, _UNCACHED_REMEDY)
