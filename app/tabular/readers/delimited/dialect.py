"""A way of separating and quoting cells, and the regular expressions that read it."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

# What R and databases write without quotes, while they quote all text.
UNQUOTED_MISSING = ("NA", "NULL", "\\N", " NA", " NULL")

_NEVER = "(?!)"


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    quote: str = '"'  # Empty if the file does not quote.
    escapes_with_backslash: bool = False
    unquoted_missing: bool = False
    # Where the delimiter is a space: so many spaces or more are one delimiter. Or else
    # the columns are lined up, and start at these places in each line.
    shortest_run: int = 0
    column_starts: tuple[int, ...] = ()


def telling_marks(dialect: Dialect) -> dict[bytes, object]:
    """What dialects with one delimiter differ in, and how this one reads each."""
    marks: dict[bytes, object] = {
        b'"': dialect.quote,
        b"\\": dialect.escapes_with_backslash,
    }
    return marks | {b"  ": dialect.shortest_run} if dialect.delimiter == " " else marks


def marks_read_differently(one: Dialect, other: Dialect) -> set[bytes]:
    theirs = telling_marks(other)
    return {mark for mark, way in telling_marks(one).items() if theirs[mark] != way}


class Patterns(NamedTuple):
    simple_line: re.Pattern[str]  # Its quoted cells hold no delimiter and no escape.
    row: re.Pattern[str]  # The group `unfinished` is a cell in which the text ends.
    cell: re.Pattern[str]  # Finds each cell of a row, as it is written.
    quoted: re.Pattern[str]  # A cell that is properly quoted.
    escape: re.Pattern[str]  # Its group is the character that is meant.


@lru_cache(maxsize=64)
def patterns_of(dialect: Dialect) -> Patterns:
    """All are possessive or stop at the next cell, so matching takes linear time."""
    q, in_runs = dialect.quote, bool(dialect.shortest_run)
    d = r" \t" if in_runs else re.escape(dialect.delimiter)
    between = f"[{d}]++" if in_runs else d
    padding = "" if dialect.delimiter == " " else " *+"
    end = rf"{padding}(?=[{d}\r\n]|\Z)"

    inner, escape = f"(?:[^{q}]++|{q}{q})*+", f"{q}({q})"
    if dialect.escapes_with_backslash:
        inner = rf"(?:[^{q}\\]++|\\.|{q}{q})*+"
        escape = rf"(?:\\|{q}(?={q}))([{q}\\\r\n])"
    if q:
        quoted, unfinished = f"{q}{inner}{q}", rf"{q}{inner}\Z"
        text_after_quotes = rf"{q}[^{q}\r\n]*+{q}[^{q}{d}\r\n]++{end}"  # "Heroes" by
        quotes_not_escaped = rf"{q}(?:(?![{d}]{q})[^\r\n])*?{q}{end}"  # "a 5" nail"
        other = rf"{text_after_quotes}|{quotes_not_escaped}|[^{d}\r\n]*+"
    else:  # A backslash escapes delimiters and line ends.
        quoted = unfinished = _NEVER
        other = rf"(?:[^{d}\\\r\n]++|\\\r\n|\\.?)*+"

    any_cell = f"{padding}(?>{quoted}{end}|(?P<unfinished>{unfinished})|{other})"
    row = rf"{f'[{d}]*+' * in_runs}(?:{any_cell}(?:{between}|(?=[\r\n]|\Z)))*+"
    cell = rf"(?:\A|{between}){padding}({quoted}{end}|{other})"

    plain = rf'[^"\\{d}\r\n]'
    simple = rf'(?:{padding}"{plain}*+"{padding}|{plain}++){"" if in_runs else "?"}'
    simple_line = rf"{simple}(?:{re.escape(dialect.delimiter)}{simple})*+[\r\n]*"
    patterns = simple_line if q == '"' else _NEVER, row, cell, quoted, escape
    return Patterns(*(re.compile(pattern, re.DOTALL) for pattern in patterns))
