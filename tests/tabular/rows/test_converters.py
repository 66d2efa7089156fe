"""One field's cells: the fast paths agree with the general one, which is right."""

from math import nan

import pytest
from numpy.testing import assert_array_equal

from app.tabular.columns import Spelling
from app.tabular.fields import Field
from app.tabular.rows.reader import RowReader

HOUR = 3_600e6
FIELDS = {
    "number": {"type": "number"},
    "decimal comma": {"type": "number", "spelling": Spelling(decimal=",")},
    "declared gap": {"type": "integer", "spelling": Spelling(missing=("-999",))},
    "boolean": {"type": "boolean"},
    "datetime": {"type": "datetime"},
    "day first": {"type": "datetime", "spelling": Spelling(day_first=True)},
    "category": {"type": "category", "categories": ("3", "true", "=x", "NA", "007")},
    "near twins": {"type": "category", "categories": ("3.0", "3.00")},
}
CELLS = {
    "number": [(7, 7), ("-1.25", -1.25), (" 1e3 ", 1000), ("", nan), ("NA", nan)],
    "decimal comma": [("1,5", 1.5), (1.5, 1.5), ("1.234,5", 1234.5)],
    "declared gap": [(-999, nan), ("-999", nan), (999, 999)],
    "boolean": [(True, 1), ("false", 0), ("TRUE", 1), (0, 0), ("", nan)],
    "datetime": [
        ("1970-01-01T01:00", HOUR),
        ("1970-01-01 01:00:00.5", HOUR + 500_000),
        ("1970-01-01T01:00:00Z", HOUR),
        ("1970-01-01T01:00:00+02:00", -HOUR),
        ("Jan 2, 1970", 24 * HOUR),
    ],
    "day first": [("02/01/1970", 24 * HOUR), ("1970-01-02", 24 * HOUR)],
    "category": [
        *[(cell, 0) for cell in ("3", 3, 3.0, "3.0", " 3 ")],
        *[(cell, 1) for cell in (True, "TRUE")],
        ("'=x", 2),
        ("NA", 3),
        ("007", 4),
        (7, -1),
        ("", nan),
    ],
    "near twins": [("3.00", 1), ("3", -1)],
}


@pytest.mark.parametrize(
    ("field", "cell", "value"),
    [(field, *case) for field, cases in CELLS.items() for case in cases],
)
def test_a_cell_means_the_same_alone_and_among_many(field, cell, value):
    reader = RowReader([Field(name="x", **FIELDS[field])])
    for count in (1, 20, 100):
        rows = reader.from_records([{"x": cell}, {"x": None}] * count)
        assert_array_equal(rows.values[:, 0], [value, nan] * count)


@pytest.mark.parametrize("step", [1, 100])
def test_few_or_many_of_a_thousand_levels_get_their_codes(step):
    levels = tuple(f"level {n}" for n in range(1000))
    reader = RowReader([Field(name="x", type="category", categories=levels)])
    rows = reader.from_records([{"x": x} for x in (*levels[::-step], "new")])
    assert rows.values[:, 0].tolist() == [*range(1000)[::-step], -1]
