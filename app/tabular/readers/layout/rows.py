"""The rows at the two ends of a file, as text."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from app.errors import Notice
from app.tabular.parsing.text import normalize, quote

# How many rows are looked at.
HEAD_ROWS = 120
TAIL_ROWS = 120


@dataclass(slots=True)
class TextRow:
    """A row that is not blank."""

    line: int  # Where it starts, from 1.
    cells: list[str]
    after_gap: bool  # A blank row is above it.

    def cell(self, index: int) -> str:
        return normalize(self.cells[index]) if index < len(self.cells) else ""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in map(normalize, self.cells) if cell]

    @property
    def extent(self) -> int:
        """The number of cells up to its last filled one."""
        end = len(self.cells)
        while end and not self.cells[end - 1].strip():
            end -= 1
        return end

    @property
    def is_rule(self) -> bool:
        """Whether it is a drawn line, such as `-----+-----`."""
        text = "".join(self.cells)
        return ("---" in text or "===" in text) and not text.strip("-=+:| ")


def commonest(counts: Iterable[int]) -> int:
    """The largest of the most frequent, or 0 if there are none."""
    times = Counter(counts)
    return max(times, key=lambda count: (times[count], count), default=0)


def skipped_lines_notice(rows: Sequence[TextRow], side: str, option: str) -> Notice:
    first, last = rows[0].line, rows[-1].line
    lines = f"line {first}" if first == last else f"lines {first} to {last}"
    start = quote(" ".join(rows[0].filled))
    return Notice(
        code="skipped_lines",
        message=f"Left out {lines}, {side} the table: {start}. "
        f"The `{option}` option overrides this.",
    )
