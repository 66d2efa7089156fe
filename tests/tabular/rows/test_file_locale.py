"""Ambiguous numbers and dates in a file to be scored."""

import pytest

from app.tabular.columns import Spelling
from app.tabular.fields import Field
from app.tabular.options import ReadOptions
from app.tabular.rows.file_rows import read_file
from app.tabular.rows.reader import RowReader

DAY = 86_400e6


def first_value(text, type, **spelling):
    reader = RowReader([Field(name="x", type=type, spelling=Spelling(**spelling))])
    [rows] = read_file(
        reader, text.encode(), "rows.csv", ReadOptions(), max_bytes=10**6
    )
    return rows.values[0, 0]


@pytest.mark.parametrize(("day_first", "days"), [(True, 1), (False, 31)])
def test_a_date_that_the_file_leaves_open_is_read_as_in_training(day_first, days):
    text = "x,y\n02/01/1970,1\n"
    assert first_value(text, "datetime", day_first=day_first) == days * DAY


def test_a_file_s_own_dates_outrank_the_training_file_s():
    text = "x,y\n02/01/1970,1\n25/01/1970,1\n"
    assert first_value(text, "datetime", day_first=False) == DAY


@pytest.mark.parametrize(
    ("spelling", "value"),
    [({"decimal": ","}, 1.234), ({"decimal": ".", "thousands": ","}, 1234)],
)
def test_a_number_that_the_file_leaves_open_is_read_as_in_training(spelling, value):
    assert first_value("x\ty\n1,234\t1\n", "number", **spelling) == value


@pytest.mark.parametrize("proof", ["2,5\t1", "2\t1,5"], ids=["own", "other"])
def test_a_decimal_comma_in_any_column_outranks_the_training_file(proof):
    text = f"x\ty\n1,234\t1\n{proof}\n"
    assert first_value(text, "number", decimal=".", thousands=",") == 1.234
