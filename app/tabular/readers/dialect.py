"""How a delimited text is cut into rows and cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from app.errors import InvalidInputError
from app.tabular.inference.column_types import is_value
from app.tabular.readers.content import bad_encoding_error
from app.tabular.readers.layout import TextRow

csv.field_size_limit(2**31 - 1)  # `delimited` limits rows, with a clearer error.

_DELIMITERS = "\t;,|"  # In a tie the first wins: decimal commas can pass for columns.


def split_lines(data: bytes, first_line: int) -> list[str]:
    try:
        return [text.decode() for text in data.splitlines(True)]
    except UnicodeDecodeError as error:
        line = first_line + data.splitlines(True).index(error.object)
        raise bad_encoding_error("UTF-8", f"Line {line}") from None


def find_delimiter(lines: list[str]) -> str:
    """The delimiter that cuts the most rows into one number of cells."""
    text = "".join(lines)
    candidates = [delimiter for delimiter in _DELIMITERS if delimiter in text]
    filled = [line.strip() for line in lines if line.strip()]
    if candidates == [","] and "," not in filled[0] and all(map(is_value, filled[1:])):
        return ";"  # One column of numbers with commas in them.
    if len(candidates) == 1 and candidates[0] in "".join(filled[:1]):
        return candidates[0]
    scores = {}
    for delimiter in candidates:
        widths = Counter(len(row.cells) for row in split_rows(lines, delimiter, 1))
        rows = max((count for width, count in widths.items() if width > 1), default=0)
        titled = widths[1] and _is_one_column(lines, delimiter)
        if rows * 2 > widths.total() - min(widths[1], 5) and not titled:
            scores[delimiter] = rows / widths.total()
    if scores:
        return max(scores, key=scores.__getitem__)
    spaced = [row.filled for row in split_rows(lines, " ", 1)]
    is_grid = len(spaced) > 1 and len(set(map(len, spaced))) == 1 and len(spaced[0]) > 1
    # A label may come first, unless one number is all that follows it: "Type 2".
    if is_grid and not is_value(filled[-1]):
        last = spaced[-1]
        if all(map(is_value, last[1:] if len(last) > 2 else last)):
            return " "
    return next((d for d in candidates if filled and d in filled[0]), ",")


def _is_one_column(lines: list[str], delimiter: str) -> bool:
    """Whether whole rows without the delimiter stand among those that have it."""
    cut = [len(row.cells) > 1 for row in split_rows(lines, delimiter, 1)]
    return True in cut and cut[cut.index(True) :].count(False) * 3 > len(cut)


def split_rows(
    lines: Sequence[str], delimiter: str, first_line: int
) -> Iterator[TextRow]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    blank = f"{delimiter} \t\r\n\x1a\xa0"
    start, after_gap = 0, False
    for cells in reader:
        if lines[start].strip(blank):
            yield TextRow(first_line + start, cells, after_gap)
        after_gap = not lines[start].strip(blank)
        start = reader.line_num


def line_breaks(text: str) -> int:
    return text.count("\n") + text.count("\r") - text.count("\r\n")


def last_line_end(data: bytes, before: int) -> int:
    # A carriage return at the very end may be half of a line end.
    return data.rfind(b"\n", 0, before) + 1 or data.rfind(b"\r", 0, before - 1) + 1


def check_quotes(row: TextRow, text: str, delimiter: str) -> None:
    """Refuse a stray quote that would swallow the rows below it."""
    rest = rf"[^{re.escape(delimiter)}\r\n]*+"
    cell = rf'(?: *+"(?:[^"]++|"")*+" *+| *+"[^"\r\n]*+"{rest}| *+(?!"){rest})'
    if not re.match(rf"{cell}(?:{re.escape(delimiter)}{cell})*(?:[\r\n]|\Z)", text):
        raise InvalidInputError(
            "unclosed_quote",
            f"Line {row.line} opens a quote that is not closed at the end of its "
            'cell. Close it, and write a quote inside a cell as "".',
        )


def regular_end(data: bytes, delimiter: str) -> int:
    """Where the last whole row ends, or 0 if any quote is not around a cell."""
    if delimiter == " ":
        return 0  # Arrow would take each space of a run for a delimiter.
    if b'"' not in data:
        return len(data)
    characters = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(characters == ord('"'))
    borders = np.zeros(256, np.bool_)
    borders[list(f'{delimiter}"\r\n'.encode())] = True
    # The data ends with a line end, which also stands in for the byte before its first.
    opening, closing = quotes[::2], quotes[1::2]
    if not borders[characters[opening - 1]].all():
        return 0
    if not borders[characters[closing + 1]].all():
        return 0
    end = len(data)
    while (before := int(np.searchsorted(quotes, end))) % 2:
        end = last_line_end(data, int(quotes[before - 1]) + 1)
    return end


def may_have_leading_zeros(data: bytes, delimiter: str) -> bool:
    """Whether a cell may start like `007` or `0x7`, which Arrow would read as 7.

    It must find all that `ParsedNumbers.has_leading_zeros` would. A false positive only
    costs time.
    """
    characters = np.frombuffer(data, np.uint8)
    before, first, second = characters[:-2], characters[1:-1], characters[2:]
    # Line ends, padding and quotes all come before "#". Fresh masks would be slower.
    found, spare = before <= ord('"'), before == ord(delimiter)
    found |= spare
    found &= np.equal(first, ord("0"), spare)
    found &= np.greater_equal(second, ord("0"), spare)
    found &= np.not_equal(second, ord(delimiter), spare)
    indices = np.flatnonzero(found)
    # The hour in "2024-01-31 09:30" does not start its cell.
    earlier = characters[indices - 1]
    within = (before[indices] == ord(" ")) & (earlier > ord('"'))
    within &= earlier != ord(delimiter)
    return bool(re.match(rb"0[0-9xX]", data)) or not within.all()
