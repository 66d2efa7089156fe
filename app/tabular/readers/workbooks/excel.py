"""Finding Excel's formulas with no saved value, which the library gives as gaps."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from app.tabular.readers.workbooks.cells import Grid, Place

# What follows the end of a formula: no value, a value other than zero, or zero.
_FORMULA_END = rb"f>(?<=[/:]f>)\s*+"
_NO_VALUE = re.compile(_FORMULA_END + rb"(?!<(?:\w+:)?v>[^<])(?=.{16})", re.DOTALL)
_NOT_ZERO = re.compile(_FORMULA_END + rb"<(?:\w+:)?v>(?:[^0<]|0[^<])")
_ZERO = re.compile(_FORMULA_END + rb"<(?:\w+:)?v>0<")
_REFERENCE = re.compile(r"([A-Z]+)([1-9]\d*)")
_XLS_EMPTY_RESULT = b"\x03\0\0\0\0\0\xff\xff"


def uncached_in_xlsx(path: Path, name: str) -> Iterator[Place]:
    """Formulas with no value, as openpyxl writes them, or with XlsxWriter's zero.

    Zeros count only if all formulas have one, and the workbook asks for recalculation.
    """
    with zipfile.ZipFile(path) as archive:
        parts = {part.lower().replace("\\", "/"): part for part in archive.namelist()}
        book, links = (
            ElementTree.fromstring(archive.read(parts[part]))
            for part in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
        )
        sheet = next(s for s in book.iterfind(".//{*}sheet") if s.get("name") == name)
        link = next(value for key, value in sheet.items() if key.endswith("id"))
        target = next(r.get("Target", "") for r in links if r.get("Id") == link)
        part = parts[f"xl/{target.lower().lstrip('/').removeprefix('xl/')}"]
        with archive.open(part) as stream:
            found = _search(stream, (_NO_VALUE, _NOT_ZERO, _ZERO))
        is_stale = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
        zeros = is_stale and _ZERO in found and _NOT_ZERO not in found
        if zeros or _NO_VALUE in found:
            with archive.open(part) as stream:
                yield from _formulas_with(stream, ("", "0") if zeros else ("",))


def _search(
    stream: IO[bytes], patterns: tuple[re.Pattern[bytes], ...]
) -> set[re.Pattern[bytes]]:
    """The patterns that occur. This is many times quicker than parsing."""
    found: set[re.Pattern[bytes]] = set()
    overlap = b""
    while block := stream.read(1 << 20):
        block = overlap + block
        if b"f>" in block:
            found |= {p for p in patterns if p not in found and p.search(block)}
        overlap = block[-256:]
    return found


def _formulas_with(stream: IO[bytes], values: tuple[str, ...]) -> Iterator[Place]:
    row = -1
    for _, element in ElementTree.iterparse(stream):
        if element.tag.rpartition("}")[2] != "row":
            continue
        row, column = int(element.get("r", row + 2)) - 1, -1
        space = element.tag.removesuffix("row")
        for cell in element:
            column += 1
            if reference := _REFERENCE.fullmatch(cell.get("r", "")):
                row, column = int(reference[2]) - 1, _column_index(reference[1])
            is_text = cell.get("t") in ("str", "inlineStr") and len(cell) > 1
            is_formula = cell.find(f"{space}f") is not None
            if is_formula and not is_text and cell.findtext(f"{space}v", "") in values:
                yield row, column
        element.clear()


def _column_index(letters: str) -> int:
    return sum((ord(c) - 64) * 26**n for n, c in enumerate(reversed(letters))) - 1


def uncached_in_xls(path: Path, grid: Grid) -> list[Place]:
    """xlwt saves an empty text as the value of every formula, and for nothing else.

    Its files have no creation date, which tells them from Excel's and LibreOffice's.
    """
    if _XLS_EMPTY_RESULT not in path.read_bytes():
        return []
    return [
        (row, column)
        for column, cells in enumerate(grid.columns)
        for row, cell in enumerate(cells)
        if cell == ""
    ]
