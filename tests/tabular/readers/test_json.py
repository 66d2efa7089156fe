"""JSON in the forms that data frame libraries write."""

import json

import pandas as pd
import polars as pl
import pytest

from tests.support.ingesting import columns, read
from tests.support.refusals import refused

TABLE = {"city": ["Köln", None, "Oslo"], "data": [1.5, 2.5, None]}
ORIENTS = ["columns", "index", "split", "table"]


@pytest.mark.parametrize("orient", ORIENTS)
def test_row_labels_are_data_unless_they_are_row_numbers(orient):
    numbered = pd.DataFrame(TABLE, [7, 2, 3]).to_json(orient=orient)
    assert columns(numbered, "upload") == TABLE
    named = pd.DataFrame(TABLE, [*"abc"]).to_json(orient=orient)
    assert columns(named, "upload") == TABLE | {"index": [*"abc"]}


def test_other_forms_are_read():
    frame = pl.DataFrame(TABLE)
    for content in (frame.write_json(), frame.write_ndjson(), json.dumps(TABLE)):
        assert columns(content, "upload") == TABLE
    for row in ('[{"a": 1, "b": [2]}]', '{"a": 1, "b": [2]}'):
        assert columns(row) == {"a": [1], "b": ["[2]"]}


def test_dates_in_milliseconds_stay_integers():
    days = pd.to_datetime(["2024-01-31"])
    content = pd.DataFrame({"at": [1706659200000]}, days).to_json(date_format="iso")
    assert columns(content.replace("2024-01-31T00:00:00.000", "1706659200000")) == {
        "at": [1706659200000],
        "index": [1706659200000],
    }


def test_a_frame_may_have_more_rows_than_a_table_may_have_columns():
    content = pd.DataFrame({"a": range(11_000)}).to_json(orient="index")
    assert columns(content) == {"a": list(range(11_000))}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"a": {"x": 1, "y": 2}, "b": {"x": 3, "y": 4}}', "which keys are rows"),
        ('{"page": 1, "items": [{"a": 1}]}', "one nested object"),
        ('{"items": [{"a": 1}]}', "one nested object"),
        ('{"columns": ["a"], "data": [[1, 2]]}', "as long as"),
        ("[[1, 2], [3, 4]]", "no object"),
    ],
)
def test_any_other_form_is_refused_with_the_fix(content, cause):
    with refused("invalid_json", f'{cause}.*orient="records"'):
        read(content)


def test_an_object_too_long_to_hold_is_refused_with_the_fix():
    with refused("invalid_json", 'longer than 16 MB.*orient="records"'):
        read(json.dumps({"a": ["x" * 10**6] * 20}))


def test_a_damaged_character_is_refused_with_its_line():
    content = '{"a": "é"}\n{"a": "ü"}\n{"a": "ö"}\n'.encode().replace(b"\xbc", b"")
    with refused("bad_encoding", "Line 2"):
        read(content)
