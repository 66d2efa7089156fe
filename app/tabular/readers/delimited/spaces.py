"""Tables whose cells are separated by spaces, which cells may also hold."""

import re
from collections.abc import Sequence
from dataclasses import replace

from app.tabular.options import ReadOptions
from app.tabular.parsing.single_cells import is_value, is_word
from app.tabular.readers.delimited.dialect import Dialect
from app.tabular.readers.delimited.quoting import choose_quoting, count_bad_lines
from app.tabular.readers.delimited.splitting import DelimitedRow, split_rows
from app.tabular.readers.layout.rows import commonest

_FEWEST_ROWS_OF_WORDS = 10
_LONGEST_LINED_UP = 2000
_QUOTED_CELL = re.compile(r'^"[^"]+" | "[^"]+"$')


def choose_spacing(
    lines: Sequence[str], options: ReadOptions, apostrophes: bool
) -> Dialect:
    """Runs of spaces, single spaces, wide gaps or fixed places: whichever fits."""
    runs = choose_quoting(lines, Dialect(" ", shortest_run=1), options, apostrophes)
    least = count_bad_lines(lines, runs)
    if not least:
        return runs
    others = [replace(runs, shortest_run=0), Dialect(" ", "", shortest_run=2)]
    if least >= 1 and (lined_up := _lined_up(lines)):
        others.append(lined_up)
    others = [dialect for dialect in others if _has_sound_cells(lines, dialect)]
    return min([runs, *others], key=lambda dialect: count_bad_lines(lines, dialect))


def is_spaced_table(lines: Sequence[str], dialect: Dialect) -> bool:
    """Whether the lines are a table, and not one column of phrases or dates."""
    rows = list(split_rows(lines, dialect, 0))
    width = commonest(len(row.cells) for row in rows)
    body = [row for row in rows if len(row.cells) == width]
    if width < 2 or len(body) * 2 < len(rows):
        return False
    written = [lines[row.line].strip() for row in body]
    if all(map(is_value, written[1:] or written)) and not _are_several_values(rows):
        return False
    first_words = {row.cells[0] for row in body[1:]}
    if width == 2 and len(first_words) == 1 and all(map(is_word, first_words)):
        return "  " in written[-1] or '"' in written[-1]  # Or else it is `iPhone 11`.
    if all('" ' in line or ' "' in line or "  " in line for line in written[1:]):
        return len(rows) > 1
    if len(body) == len(rows) and any(_QUOTED_CELL.search(line) for line in written):
        return True
    values = sum(map(is_value, body[-1].cells))
    is_header_as_wide = rows[0] is body[0]
    if not values:
        return width > 2 and len(body) == len(rows) >= _FEWEST_ROWS_OF_WORDS
    has_several_names = len(rows[0].cells) > 1
    return is_header_as_wide or values == width or (values > 1 and has_several_names)


def _are_several_values(rows: Sequence[DelimitedRow]) -> bool:
    """Of lines that could each be one value, such as `258 284` or `5 kg`."""
    first, last = rows[0].cells, rows[-1].cells
    if len(first) != len(last):
        return False
    if all(map(is_value, last)):
        return len(last) > 2 or all(map(is_word, first))
    words = set(filter(is_word, (row.cells[-1] for row in rows[1:])))
    return len(last) == 2 and len(words) > 1 and not any(":" in w for w in words)


def _has_sound_cells(lines: Sequence[str], dialect: Dialect) -> bool:
    """Whether the last row has several cells, of which none holds several values."""
    *_, last = split_rows(lines, dialect, 0)
    return len(last.filled) > 1 and not any(
        "  " in cell
        or (" " in cell and not is_value(cell) and all(map(is_value, cell.split())))
        for cell in last.filled
    )


def _lined_up(lines: Sequence[str]) -> Dialect | None:
    """Columns start after the places that are blank in every line."""
    filled = [line.rstrip() for line in lines if line.strip()]
    length = max(map(len, filled))
    if length > _LONGEST_LINED_UP:
        return None
    places = zip(*(line.ljust(length) for line in filled), strict=True)
    used = "".join(" " if set(place) == {" "} else "x" for place in places)
    spans = [part.span() for part in re.finditer("x+", used)]
    names = [filled[0][start:end].ljust(end - start) for start, end in spans]
    is_right_aligned = all(name[-1] != " " for name in names if name.strip())
    starts = [0]
    for index in range(1, len(spans)):
        # One space may be inside a cell, as in a timestamp. It parts two columns only
        # if a name ends or starts there.
        is_far = spans[index][0] - spans[index - 1][1] > 1
        if is_far or names[index - 1 if is_right_aligned else index].strip():
            starts.append(spans[index][0])
        elif index == 1 and names[1].strip() and is_value(filled[-1][slice(*spans[1])]):
            starts.append(spans[1][0])  # Row labels have no name.
    return Dialect(" ", "", column_starts=tuple(starts)) if len(starts) > 1 else None
