"""Cuts a text into rows and cells.

Python's `csv` cannot do this: it does not tell which cells were quoted, drops every
backslash where only some are escapes, and lets a stray quote swallow the rows below.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from app.tabular.readers.delimited.dialect import UNQUOTED_MISSING, Dialect, patterns_of
from app.tabular.readers.layout.rows import TextRow

_RUNS = {1: re.compile(r"[ \t]+"), 2: re.compile(r"[ \t]{2,}|\t")}
_ESCAPED = re.compile(r"\\([^N])")
_CONTROL_CHARACTERS = {"t": "\t", "n": "\n", "r": "\r", "0": "\0"}

# `sloppy`: quotes inside a cell are not escaped. `unclosed`: a cell opens a quote and
# does not close it. `unfinished`: the text ends inside quotes, and may go on.
type Flaw = Literal["sloppy", "unclosed", "unfinished"]


@dataclass(slots=True)
class DelimitedRow(TextRow):
    lines: int = 1  # More if a cell has line breaks.
    flaw: Flaw | None = None


def split_rows(
    lines: Sequence[str], dialect: Dialect, first_line: int
) -> Iterator[DelimitedRow]:
    """The rows that are not blank. Each of `lines` has its line end."""
    blank = f"{dialect.delimiter} \t\r\n\0\x1a\xa0"
    special = dialect.quote or "\\" * dialect.escapes_with_backslash
    text = "".join(lines) if special else ""
    is_simple = patterns_of(dialect).simple_line.fullmatch
    index, position, after_gap = 0, 0, False
    while index < len(lines):
        line, count = lines[index], 1
        if is_filled := bool(line.strip(blank)):
            row = DelimitedRow(first_line + index, [], after_gap)
            if not special or special not in line:
                row.cells = _split_plain(line.rstrip("\r\n"), dialect)
            elif is_simple(line):
                row.cells = _split_simple(line, dialect)
            else:
                _read_quoted(row, text, position, dialect)
                count = row.lines = min(row.lines, len(lines) - index)
            yield row
        after_gap = not is_filled
        position += sum(map(len, lines[index : index + count]))
        index += count


def line_breaks(text: str) -> int:
    return text.count("\n") + text.count("\r") - text.count("\r\n")


def _split_plain(line: str, dialect: Dialect) -> list[str]:
    if dialect.column_starts:
        if any(line[start - 1 : start].strip() for start in dialect.column_starts[1:]):
            return [line]  # It is not lined up with the others.
        return [line[a:b].strip() for a, b in pairwise([*dialect.column_starts, None])]
    if dialect.shortest_run:
        cells = _RUNS[dialect.shortest_run].split(line.strip(" \t"))
    else:
        cells = line.split(dialect.delimiter)
    if dialect.unquoted_missing:
        return ["" if cell in UNQUOTED_MISSING else cell for cell in cells]
    return cells


def _split_simple(line: str, dialect: Dialect) -> list[str]:
    """The fast path, for quoted cells that hold no delimiter and no escape."""
    written = line.rstrip("\r\n")
    if dialect.unquoted_missing and ("NA" in line or "NULL" in line):
        return [cell.strip(' "') for cell in _split_plain(written, dialect)]
    return written.replace('"', "").split(dialect.delimiter)


def _read_quoted(row: DelimitedRow, text: str, position: int, dialect: Dialect) -> None:
    """Fill in the row that starts at `position`."""
    patterns, quote = patterns_of(dialect), dialect.quote
    match = patterns.row.match(text, position)
    assert match  # Any text is some row.
    written = match[0].strip(" \t") if dialect.shortest_run else match[0]
    row.lines += line_breaks(written)
    missing = UNQUOTED_MISSING if dialect.unquoted_missing else ()
    for cell in patterns.cell.findall(written):
        if not quote:
            cell = _ESCAPED.sub(lambda m: _CONTROL_CHARACTERS.get(m[1], m[1]), cell)
        elif not cell.startswith(quote):
            if dialect.escapes_with_backslash:
                cell = cell.replace(f"\\{quote}", quote)
            cell = "" if cell in missing else cell
        else:
            cell = _unquote(cell.rstrip(" "), row, dialect)
        row.cells.append(cell)
    if match["unfinished"]:
        row.flaw = "unfinished"


def _unquote(cell: str, row: DelimitedRow, dialect: Dialect) -> str:
    quote, inner = dialect.quote, cell[1:-1]
    is_closed = len(cell) > 1 and cell[-1] == quote
    if is_closed and quote not in inner and "\\" not in inner:
        return inner
    patterns = patterns_of(dialect)
    if patterns.quoted.fullmatch(cell):
        return patterns.escape.sub(r"\1", inner)
    if cell.count(quote) == 1:
        row.flaw = "unclosed"
    row.flaw = row.flaw or "sloppy"
    return inner if is_closed else cell
