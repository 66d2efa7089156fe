"""One sheet of an xlsx workbook."""

import io
import re
import zipfile
import zlib
from functools import cached_property
from pathlib import Path

import fastexcel
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import InvalidInputError, Notice, TooLargeError
from app.limits import MAX_SHEET_CELLS
from app.tabular.earlier import EarlierFile
from app.tabular.faults import Faults
from app.tabular.options import ReadOptions
from app.tabular.parsing import text as texts
from app.tabular.parsing.cells import RawColumn
from app.tabular.readers.content import FileContent
from app.tabular.readers.grid import open_grid
from app.tabular.readers.source import (
    RawTable,
    check_width,
    no_rows_error,
    too_large_error,
    unreadable_error,
)

_FILLED_CELL = re.compile(rb"""\br=["']([A-Za-z]+)(\d{1,12})["'][^<>]*+(?<!/)>""")
_PRINTED_NUMBER = r"^-?(0|[1-9]\d*)(\.\d*[1-9])?$"
_THREE_DECIMALS = r"^-?[1-9]\d{0,2}\.\d{3}$"


def open_workbook(
    content: FileContent, options: ReadOptions, earlier: EarlierFile
) -> RawTable:
    try:
        _check_size(content)
        origin = content.origin
        book = fastexcel.read_excel(
            origin.read_bytes() if isinstance(origin, Path) else origin
        )
        name, sheet, notices = _choose_sheet(book, options.sheet)
        check_width(sheet.num_columns)
        cells = _SheetColumns(book, name, sheet)
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,  # What zipfile raises for passwords and unknown compression.
    ) as error:
        raise unreadable_error("an xlsx workbook", error) from None

    options = options.model_copy(update={"sheet": name})
    table = open_grid(sheet, cells.column, options, earlier, Faults())
    table.notices[:0] = notices
    return table


def _check_size(content: FileContent) -> None:
    """Refuse a workbook that would not fit: a sheet is loaded whole, gaps and all."""
    origin = content.origin
    with zipfile.ZipFile(
        origin if isinstance(origin, Path) else io.BytesIO(origin)
    ) as book:
        if sum(part.file_size for part in book.infolist()) > content.max_bytes:
            raise too_large_error(content.max_bytes)
        if "xl/workbook.xml" not in book.namelist():
            raise zipfile.BadZipFile(
                "it is another kind of zip archive. Unpack it first."
            )
        for part in book.infolist():
            height = width = 0
            with book.open(part) as stream:
                overlap = b""
                while block := stream.read(1 << 20):
                    if cells := _FILLED_CELL.findall(overlap + block):
                        letters, numbers = map(set, zip(*cells, strict=True))
                        height = max(height, *map(int, numbers))
                        width = max(width, *map(_column_number, letters))
                    overlap = block[-256:]
            if height * width > MAX_SHEET_CELLS:
                raise TooLargeError(
                    "too_large",
                    f"A sheet spans {height:,} rows and {width:,} columns, and the "
                    f"limit is {MAX_SHEET_CELLS:,} cells. Save it as CSV.",
                )


def _column_number(letters: bytes) -> int:
    return sum(
        (letter - 64) * 26**power
        for power, letter in enumerate(letters.upper()[:-9:-1])
    )


def _load(
    book: fastexcel.ExcelReader, name: str, kind: fastexcel.DType
) -> fastexcel.ExcelSheet:
    # With `skip_rows=0`, empty rows at the top stay, and row numbers are the sheet's.
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)


def _choose_sheet(
    book: fastexcel.ExcelReader, wanted: str | int | None
) -> tuple[str, pa.RecordBatch, list[Notice]]:
    """The sheet asked for, or else the first that holds more than a column of notes."""
    names = book.sheet_names
    listed = ", ".join(map(texts.quote, names[:20]))
    if wanted is not None:
        name = (
            names[wanted]
            if wanted in range(len(names)) and type(wanted) is int
            else wanted
        )
        if not isinstance(name, str) or name not in names:
            raise InvalidInputError(
                "unknown_sheet",
                f"The workbook has no sheet {texts.quote(wanted)}. It has {listed}.",
                ("options", "sheet"),
            )
        return name, _load(book, name, "string").to_arrow(), []
    best: tuple[str, pa.RecordBatch] | None = None
    for name in names:
        loaded = _load(book, name, "string")
        if loaded.visible != "visible":
            continue
        sheet = loaded.to_arrow()
        if best is None or _cell_count(sheet) > _cell_count(best[1]):
            best = name, sheet
        if sheet.num_columns > 2 and sheet.num_rows > 1 and best[0] == name:
            break
    if best is None:
        raise no_rows_error()
    message = (
        f"Read the sheet {texts.quote(best[0])}, of {listed}. The `sheet` option "
        "chooses another."
    )
    return *best, [Notice(code="sheet_chosen", message=message)] * (len(names) > 1)


def _cell_count(sheet: pa.RecordBatch) -> int:
    return sum(len(column) - column.null_count for column in sheet.columns)


class _SheetColumns:
    """A sheet's cells, which the library gives only as columns of one type."""

    def __init__(
        self, book: fastexcel.ExcelReader, name: str, text: pa.RecordBatch
    ) -> None:
        self._book, self._name, self._text = book, name, text
        # As text, numbers come rounded to nine places.
        self._floats = _load(book, name, "float").to_arrow()

    @cached_property
    def _not_text(self) -> pa.RecordBatch:
        """Null where a cell holds text: that is never read as a boolean."""
        return _load(self._book, self._name, "boolean").to_arrow()

    def column(self, index: int, rows: texts.Indices) -> RawColumn:
        text, values = self._text[index].take(rows), self._floats[index].take(rows)
        is_number = pc.and_(
            values.is_valid(), pc.match_substring_regex(text, _PRINTED_NUMBER)
        )
        printed = pc.if_else(is_number, text, None).cast(pa.float64())
        ambiguous = pc.match_substring_regex(text, _THREE_DECIMALS)
        fractions = pc.not_equal(pc.floor(values), values)
        if (
            printed.null_count == text.null_count
            and pc.and_not(fractions, ambiguous).true_count
        ):
            return values
        inexact = pc.or_(
            pc.not_equal(printed, values), pc.greater(pc.abs(printed), float(2**63))
        )
        text = pc.if_else(inexact.fill_null(False), values.cast(pa.string()), text)
        if not ambiguous.true_count:
            # A time of day comes as one on the day before the calendar starts.
            return pc.replace_substring_regex(text, "^1899-12-31 ", "")
        # The text 1.234 may mean 1234, but the number does not.
        typed = pc.and_(ambiguous, self._not_text[index].take(rows).is_valid())
        pairs = zip(text.to_pylist(), typed.to_pylist(), strict=True)
        return [float(cell) if is_typed else cell for cell, is_typed in pairs]
