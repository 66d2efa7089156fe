"""The columns' names, from a header of one or more rows."""

from collections import Counter
from collections.abc import Sequence

from app.tabular.readers.layout.rows import TextRow


def names_every_column(row: TextRow, width: int) -> bool:
    """All with different names. The first column may hold row labels, and have none."""
    names = [row.cell(index) for index in range(width)]
    return all(names[1:]) and len(set(names)) == width


def column_names(header: Sequence[TextRow], width: int) -> list[str]:
    """The top row if it is above units, and else the lowest row of names.

    A name that stands twice gets the group labels from above it.
    """
    rows = [row for row in header if not row.is_rule] or header[:1]
    if len(rows) == 1:
        return rows[0].cells
    top, *lower = [[row.cell(index) for index in range(width)] for row in rows]
    most_distinct = max(len(set(row)) for row in lower)
    if names_every_column(rows[0], width) or (
        all(top[1:]) and len(set(top)) > most_distinct
    ):
        has_index_name = lower[1:] and lower[-1][0] and not any(lower[-1][1:])
        return [lower[-1][0], *top[1:]] if has_index_name else top
    columns = list(zip(top, *lower, strict=True))
    names = [next(filter(None, reversed(column)), "") for column in columns]
    groups = map(_filled_rightwards, [top, *lower])
    counts = Counter(names)
    return [
        _qualified(name, labels) if name and counts[name] > 1 else name
        for name, labels in zip(names, zip(*groups, strict=True), strict=True)
    ]


def _filled_rightwards(labels: list[str]) -> list[str]:
    """A group's label may stand only above its first column."""
    last = ""
    return [last := label or last for label in labels]


def _qualified(name: str, labels: Sequence[str]) -> str:
    return " ".join([*filter(None, labels[: labels.index(name)]), name])
