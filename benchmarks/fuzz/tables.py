"""Random tables: the models' own columns, in the spellings that people use."""

from collections.abc import Callable
from datetime import datetime, timedelta
from random import Random
from typing import Any

from benchmarks.fuzz.mutations import ODD_TEXTS, mutated_bytes

type Table = dict[str, list[Any]]

_WORDS = ["the", "very", "not", "good", "bad", "late", "parcel", "came", "größe"]
_COLUMNS: dict[str, Callable[[Random], Any]] = {
    "age": lambda rng: rng.randint(18, 80),
    "spend": lambda rng: round(rng.expovariate(1 / 2000), 2),
    "plan": lambda rng: rng.choice(["basic", "plus", "prö"]),
    "active": lambda rng: rng.random() < 0.5,
    "joined": lambda rng: datetime(2020, 1, 1) + timedelta(hours=rng.randrange(30_000)),
    "note": lambda rng: " ".join(rng.choices(_WORDS, k=rng.randint(5, 12))),
    "churn": lambda rng: rng.choice(["yes", "no"]),
    "grade": lambda rng: rng.choice("ABC"),
    "value": lambda rng: round(rng.uniform(1, 99), 1),
}
COLUMNS = list(_COLUMNS)
FEATURES = COLUMNS[:6]

# fmt: off
_DATE_FORMATS = [
    "%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S.%f+02:00", "%d/%m/%Y",
    "%m/%d/%y", "%d.%m.%y %H:%M", "%b %d, %Y", "%d-%b-%y", "%A %d %B %Y", "%Y%m%d",
    "%m/%d/%Y %I:%M %p", "%H:%M:%S", "%d days %H:%M:%S", "PT%HH%MM", "%Y-%m",
    "%a, %d %b %Y %H:%M:%S GMT",
]
_NUMBER_FORMATS = [
    "{}", "{}", "{:,}", "${:,.2f}", "{} €", "{}%", "({})", "{:e}", "{:08}", " {:+} ",
    "{}-",
]
# fmt: on
_ODD_CELLS = [-(2**63), 2**63 - 1, 2**53 + 1, 0, 1.7e308, -1.7e308, 5e-324, True]
_MARKS = [{}, {}, *(str.maketrans(",.", marks) for marks in (".,", " ,", "'."))]


def plain_table(rng: Random, rows: int) -> Table:
    return {name: [draw(rng) for _ in range(rows)] for name, draw in _COLUMNS.items()}


def random_table(rng: Random) -> Table:
    """Some columns are spelt as text, and some have gaps or odd cells."""
    table = plain_table(rng, rng.choice([0, 1, 1, 2, 3, 8, 8, 30, 30, 30, 200]))
    # One odd column mostly gets a table refused, and hides what lies deeper.
    oddness = rng.choice([0, 0.1, 0.1, 0.25])
    for name, cells in table.items():
        if rng.random() < oddness:
            cells = table[name] = _spelt(rng, cells)
        if rng.random() < oddness:
            odd = rng.choice([[None], ODD_TEXTS, _ODD_CELLS, _misspelt(rng, cells)])
            odd = rng.choice([odd, rng.choices(odd, k=2)])
            share = rng.choice([0.05, 0.3, 1])
            table[name] = [
                rng.choice(odd) if rng.random() < share else c for c in cells
            ]
    if rng.random() < oddness:
        kept = rng.sample(COLUMNS, rng.randint(1, len(COLUMNS)))
        names = [rng.choice([name, name, rng.choice(ODD_TEXTS)]) for name in kept]
        table = dict(zip(names, map(table.get, kept), strict=True))
    return table


def rows_of(table: Table) -> list[list[Any]]:
    return list(map(list, zip(*table.values(), strict=True)))


def jsonable(table: Table) -> Table:
    return {
        name: [c.isoformat() if isinstance(c, datetime) else c for c in cells]
        for name, cells in table.items()
    }


def laid_out(rng: Random, table: Table) -> list[list[Any]]:
    """Rows as in a report, with any titles, units, blank lines, totals and notes."""
    rows = [list(table), *rows_of(table)]
    totals = [
        sum(cells) if all(type(c) in (int, float) for c in cells) else "Total"
        for cells in table.values()
    ]
    for _ in range(rng.choice([0, 0, 0, 1, 2, 5])):
        units = rng.choices([None, "kg", "(%)", "2024"], k=len(table))
        odd = rng.choices(ODD_TEXTS, k=rng.randint(1, len(table) + 2))
        extra = rng.choice(
            [[], ["Report"], ["# note"], list(table), totals, units, odd]
        )
        rows.insert(rng.choice([0, 1, len(rows), rng.randint(0, len(rows))]), extra)
    margin = rng.choices([0, 1, 3], [8, 1, 1])[0]
    return [[None] * margin + row for row in rows[rng.random() < 0.1 :]]


def _misspelt(rng: Random, cells: list[Any]) -> list[str]:
    texts = [str(cell).encode() for cell in cells[:5]] or [b""]
    damaged = (mutated_bytes(rng, text)[:6000] for text in texts)
    return [text.decode(errors="ignore") for text in damaged]


def _spelt(rng: Random, cells: list[Any]) -> list[str]:
    date, number, marks = map(rng.choice, (_DATE_FORMATS, _NUMBER_FORMATS, _MARKS))
    flags = rng.choice([("no", "yes"), ("F", "T"), ("0", "1"), ("", "x")])

    def spell(cell: Any) -> str:
        match cell:
            case bool():
                return flags[cell]
            case datetime():
                return cell.strftime(date)
            case str():
                return rng.choice([cell, cell, cell.upper(), f" {cell} "])
            case _:
                return number.format(cell).translate(marks)

    return list(map(spell, cells))
