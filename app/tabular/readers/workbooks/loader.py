"""The program that parses a workbook, in a process of its own with limited memory.

The library lays out a whole sheet, gaps and all, and copies a shared text into every
cell that uses it. So a kilobyte can ask for gigabytes, and Rust aborts if it gets none.
Only a limit from outside holds for every format. Imports are few, for a quick start.

Its arguments are the file and its size as it was sent. It writes pickles: first the
sheets' names, then the sheet for each name that it reads.
"""

import pickle
import sys
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import python_calamine as calamine

from app.limits import MAX_SHEET_CELLS
from app.tabular.readers.workbooks.cells import Grid, SheetColumn
from app.tabular.readers.workbooks.excel import uncached_in_xls, uncached_in_xlsx
from app.tabular.readers.workbooks.opendocument import mend_ods

_LEAST_MEMORY, _MOST_MEMORY = 512 << 20, 3 << 30
_MEMORY_PER_BYTE = 200


class Failure(NamedTuple):
    """Why there is no answer."""

    kind: Literal["password", "too_large", "unreadable"]
    detail: str = ""


class _TooLargeError(Exception):
    pass


def main() -> None:
    path = Path(sys.argv[1])
    _limit_resources(int(sys.argv[2]))
    try:
        book = calamine.CalamineWorkbook.from_path(path)
        visible = calamine.SheetVisibleEnum.Visible
        _send({sheet.name: sheet.visible == visible for sheet in book.sheets_metadata})
        while True:  # Until the process is ended, or its parent is gone.
            _send(_load(book, path, pickle.load(sys.stdin.buffer)))
    except calamine.PasswordError:
        _send(Failure("password"))
    except (_TooLargeError, MemoryError) as error:
        _send(Failure("too_large", str(error)))
    except BaseException as error:  # A panic in Rust is no `Exception`.
        is_limit = "limit exceeded" in str(error).lower()
        _send(Failure("too_large") if is_limit else Failure("unreadable", str(error)))


def _limit_resources(sent_bytes: int) -> None:
    if sys.platform == "win32":
        return
    import resource

    memory = min(_LEAST_MEMORY + _MEMORY_PER_BYTE * sent_bytes, _MOST_MEMORY)
    for kind, limit in (
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_CPU, 60 + sent_bytes // 50_000),
        (resource.RLIMIT_AS, memory),
    ):
        with suppress(ValueError, OSError):  # A lower limit is already in force.
            resource.setrlimit(kind, (limit, limit))


def _send(answer: object) -> None:
    pickler = pickle.Pickler(sys.stdout.buffer)
    pickler.fast = True  # Nothing is shared, so remembering each text is a waste.
    pickler.dump(answer)
    sys.stdout.buffer.flush()


def _load(book: calamine.CalamineWorkbook, path: Path, name: str) -> list[SheetColumn]:
    is_ods = path.suffix == ".ods"
    sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
    if sheet.end is None:
        return []
    _check_span(sheet.end[0] + 1, sheet.end[1] + 1)
    merges = [] if is_ods else sheet.merged_cell_ranges
    rows = sheet.to_python(False, preserve_errors=True, empty_as_none=True)
    del sheet
    grid = Grid(rows, merges)
    del rows
    uncached = []
    if is_ods:
        uncached = mend_ods(path, name, grid)
    elif path.suffix == ".xlsx":
        uncached = list(uncached_in_xlsx(path, name))
    elif path.suffix == ".xls" and book.workbook_properties.created is None:
        uncached = uncached_in_xls(path, grid)
    if uncached:
        last_row, last_column = map(max, zip(*uncached, strict=True))
        _check_span(
            max(last_row + 1, grid.height), max(last_column + 1, len(grid.columns))
        )
        grid.mark_uncached(uncached)
    return grid.finish()


def _check_span(height: int, width: int) -> None:
    if height * width > MAX_SHEET_CELLS:
        raise _TooLargeError(f"A sheet spans {height:,} rows and {width:,} columns.")
