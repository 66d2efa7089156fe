"""Data goes to standard output and words to standard error. Users' text stays text."""

import json
import re
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import IO

# What a terminal would obey: control characters, and those that reorder a line.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_FORMULA = re.compile(r"^(?=\s*[-=+@])")


def say(message: object) -> None:
    if sys.stderr:
        lines = f"covey: {message}".split("\n")
        print(*map(_visible, lines), sep="\n", file=sys.stderr)


def print_json(fields: Mapping[str, object]) -> None:
    print(json.dumps(fields))


def print_line(text: str) -> None:
    print(_visible(text))


def print_rows(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Lined up under a header on a terminal, and elsewhere bare, between tabs."""
    lines = ([_visible(str(cell)) for cell in row] for row in rows)
    if not sys.stdout.isatty():
        for cells in lines:
            # The mark by which the server's CSV keeps a spreadsheet from running text.
            print(*(_FORMULA.sub("'", cell) for cell in cells), sep="\t")
        return
    table = [[name.upper() for name in header], *lines]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        print("  ".join(map(str.ljust, cells, widths, strict=True)).rstrip())


def print_file(file: IO[bytes]) -> None:
    """UTF-8 text: byte for byte, unless a terminal is reading."""
    file.seek(0)
    if sys.stdout.isatty():
        for line in file:
            print_line(line.decode().removesuffix("\n"))
    else:
        shutil.copyfileobj(file, sys.stdout.buffer)


def _visible(text: str) -> str:
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)
