"""Gathers a file's bad cells into a screenful of entries for its refusal."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from app.tabular.faults import MOST_FAULTS, Faults
from app.tabular.parsing.errors import (
    AMBIGUITY_OPTIONS,
    BadCellError,
    BadCells,
    error_code,
)
from app.tabular.parsing.text import Indices, quote

_PLACES = 3  # that one entry names


@dataclass
class _Entry:
    """One stray text in one column, or all its cells that are ambiguous alike."""

    column: str
    description: str
    option: str | None
    rank: int  # How many entries its column had before it.
    count: int = 0
    places: list[str] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)  # Of this batch, yet to be placed.

    def __str__(self) -> str:
        first, *others = self.places
        line = f"In {first}, column {quote(self.column)}: {self.description}."
        if not others:
            return line
        more = self.count - len(self.places)
        listed = (
            f"{', '.join(others)} and {more:,} more" if more else " and ".join(others)
        )
        return f"{line} Likewise in {listed} ({self.count:,} cells)."


class CellFaults:
    """Columns take turns, so that one with many faults cannot crowd out the others."""

    def __init__(self) -> None:
        self._entries: dict[tuple[int, str], _Entry] = {}
        self._per_column = Counter[int]()

    def __bool__(self) -> bool:
        return bool(self._entries)

    def add(
        self, errors: Mapping[int, BadCellError], locate: Callable[[int], str]
    ) -> None:
        """One batch's errors, by their column's index. Each has its `column` set."""
        for index, error in errors.items():
            for key, description, option, rows in _kinds(error):
                entry = self._entries.get((index, key))
                if entry is None:
                    entry = _Entry(
                        error.column, description, option, self._per_column[index]
                    )
                    self._entries[index, key] = entry
                    self._per_column[index] += 1
                entry.count += len(rows)
                entry.rows = rows[: _PLACES - len(entry.places)].tolist()
        # Finding a row's line is slow, so it is done only for the entries that stay.
        ranked = sorted(self._entries.items(), key=lambda item: item[1].rank)
        self._entries = dict(ranked[: MOST_FAULTS + 1])
        for entry in self._entries.values():
            entry.places += map(locate, entry.rows)
            entry.rows = []

    def refuse(self, faults: Faults, remedies: Mapping[str, str]) -> None:
        """Raise these along with `faults`, if there are any. Remedies go by option."""
        room = MOST_FAULTS - len(faults)
        entries = list(self._entries.items())
        # In an order that gives the same error code, however the rows are sorted.
        listed = sorted(
            entries[:room],
            key=lambda item: (item[1].option in AMBIGUITY_OPTIONS, item[0][0]),
        )
        for _, entry in listed + entries[room:]:
            remedy = remedies.get(entry.option or "", "")
            faults.add(error_code(entry.option), str(entry), remedy)
        faults.check()


def _kinds(error: BadCellError) -> Iterator[tuple[str, str, str | None, Indices]]:
    """The key, description, option and rows of each entry that an error makes."""
    if not error.bad_cells:
        yield error.problem, error.problem, error.option, np.array([error.row])
    for bad in error.bad_cells:
        for text, rows in _by_text(bad):
            description = f"{quote(text)} {bad.problem}"
            key = bad.problem if bad.option in AMBIGUITY_OPTIONS else description
            yield key, description, bad.option, rows


def _by_text(bad: BadCells) -> Iterator[tuple[str, Indices]]:
    if bad.option in AMBIGUITY_OPTIONS:
        yield bad.texts[0].as_py(), bad.rows
        return
    encoded = bad.texts.dictionary_encode()
    codes = encoded.indices.to_numpy()
    for code, text in enumerate(encoded.dictionary[: 10 * MOST_FAULTS].to_pylist()):
        yield text, bad.rows[codes == code]
