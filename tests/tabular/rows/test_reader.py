"""Rows in every form become the same matrix, or a refusal that points at the cell."""

import csv
import io
import json
from math import nan

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from app.tabular.columns import Spelling
from app.tabular.fields import Field
from app.tabular.options import ReadOptions
from app.tabular.rows.file_rows import read_file
from app.tabular.rows.reader import RowReader, Rows
from tests.support.refusals import refused

READER = RowReader(
    [
        Field(name="age", type="integer"),
        Field(name="fee", type="number"),
        Field(
            name="plan",
            type="category",
            categories=("basic", "prö"),
            spelling=Spelling(ignore_case=True),
        ),
        Field(name="active", type="boolean"),
        Field(name="joined", type="datetime"),
    ]
)
NAMES = [field.name for field in READER.fields]
ROW = {"age": 39, "fee": 2.5, "plan": "prö", "active": True, "joined": "1970-01-02"}
ROWS = [
    ROW,
    {"age": -1, "fee": None, "plan": "basic", "active": False, "joined": None},
    {"age": None, "fee": 1e-3, "plan": None, "active": None, "joined": "1969-12-31"},
]
DAY = 86_400e6
VALUES = [[39, 2.5, 1, 1, DAY], [-1, nan, 0, 0, nan], [nan, 1e-3, nan, nan, -DAY]]


def from_file(content, name):
    return Rows.joined(
        list(read_file(READER, content, name, ReadOptions(), max_bytes=10**7))
    )


def from_csv(rows):
    writer = csv.DictWriter(text := io.StringIO(), rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return from_file(text.getvalue().encode(), "text/csv")


def from_parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), file := io.BytesIO())
    return from_file(file.getvalue(), "rows.parquet")


FORMS = {
    "records": READER.from_records,
    "lists": lambda rows: READER.from_lists([*rows[0]], [[*r.values()] for r in rows]),
    "arrow": lambda rows: READER.from_arrow(pa.Table.from_pylist(rows)),
    "csv": from_csv,
    "jsonl": lambda rows: from_file(
        "\n".join(map(json.dumps, rows)).encode(), "a.jsonl"
    ),
    "parquet": from_parquet,
}
each_form = pytest.mark.parametrize("read", FORMS.values(), ids=FORMS)
# Few rows are read a cell at a time, and many a column at a time.
each_size = pytest.mark.parametrize("copies", [1, 10, 100])


@each_form
@each_size
def test_every_form_and_size_gives_the_same_matrix(read, copies):
    rows = read(ROWS * copies)
    assert_array_equal(rows.values, np.array(VALUES * copies), strict=True)
    assert rows.values.flags.c_contiguous
    assert rows.warnings == []


@each_form
def test_columns_are_matched_by_name_and_others_are_ignored(read):
    shuffled = [{"note": "x", **dict(reversed(row.items()))} for row in ROWS]
    assert_array_equal(read(shuffled).values, VALUES)


@each_form
@each_size
def test_an_unseen_level_differs_from_a_gap_and_gets_one_warning(read, copies):
    rows = read([*ROWS, ROW | {"plan": "gold"}] * copies)
    assert_array_equal(rows.values[:, 2], [1, 0, nan, -1] * copies)
    [warning] = rows.warnings
    assert (warning.code, warning.column) == ("unseen_category", "plan")
    assert "'gold'" in warning.message


@each_form
def test_a_missing_feature_is_refused_with_the_nearest_name(read):
    row = {"fees" if name == "fee" else name: cell for name, cell in ROW.items()}
    with refused("missing_feature", "'fee'.*'fees'"):
        read([row])


@each_size
@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("fee", "a lot"),
        ("fee", "inf"),
        ("fee", [1]),
        ("plan", {"a": 1}),
        ("active", "perhaps"),
        ("joined", "2024-02-30"),
    ],
)
def test_a_bad_cell_is_refused_with_its_row_and_column(name, cell, copies):
    rows = ROWS * copies
    with refused("invalid_value", f"'{name}'") as raised:
        READER.from_records([*rows, ROW | {name: cell}])
    assert raised.value.loc == ("rows", len(rows), name)


def test_a_bad_cell_in_a_file_is_refused_with_its_line():
    with refused("invalid_value", "line 5"):
        from_csv([*ROWS, ROW | {"fee": "a lot"}])


def test_rows_are_counted_across_the_chunks_of_an_arrow_table():
    chunks = [pa.Table.from_pylist([ROW | {"fee": fee}] * 2) for fee in ("1", "a lot")]
    with refused("invalid_value", "row 2"):
        READER.from_arrow(pa.concat_tables(chunks))


@pytest.mark.parametrize(
    ("rows", "loc"), [([], ("rows",)), (ROW, ("rows",)), ([ROW, [39]], ("rows", 1))]
)
def test_records_must_be_a_list_of_objects(rows, loc):
    with refused("invalid_rows") as raised:
        READER.from_records(rows)
    assert raised.value.loc == loc


@pytest.mark.parametrize(
    ("columns", "data", "loc"),
    [
        ([1], [[1]], ("columns",)),
        (NAMES, [], ("data",)),
        (NAMES, [[*ROW.values()], [39]], ("data", 1)),
    ],
)
def test_lists_must_be_named_and_of_one_length(columns, data, loc):
    with refused("invalid_rows") as raised:
        READER.from_lists(columns, data)
    assert raised.value.loc == loc


def test_only_a_file_s_header_may_differ_in_case():
    rows = [{name.upper(): cell for name, cell in row.items()} for row in ROWS]
    assert_array_equal(from_csv(rows).values, VALUES)
    with refused("missing_feature"):
        READER.from_records(rows)


def test_a_model_of_one_numeric_feature_gets_a_column():
    reader = RowReader([Field(name="x", type="number")])
    assert reader.from_records([{"x": 1}, {"x": 2.5}]).values.tolist() == [[1], [2.5]]


def test_a_file_s_refusal_names_all_its_faulty_columns():
    rows = [ROW | {"fee": "a lot"}, ROW | {"age": "old", "active": "perhaps"}]
    places = "(?s)line 3, column 'age'.*line 2, column 'fee'.*line 3, column 'active'"
    with refused("invalid_value", places):
        from_csv(rows)


@each_form
@each_size
def test_a_level_in_another_case_is_that_level_with_a_warning(read, copies):
    rows = read([ROW | {"plan": plan} for plan in ("PRÖ", "basic", "N/A")] * copies)
    assert_array_equal(rows.values[:, 2], [1, 0, nan] * copies)
    [warning] = rows.warnings
    assert (warning.code, warning.column) == ("merged_case", "plan")
    assert "'PRÖ' is read as 'prö'" in warning.message


def test_another_case_is_unseen_where_case_matters():
    reader = RowReader([Field(name="x", type="category", categories=("mW", "kW"))])
    rows = reader.from_records([{"x": "MW"}])
    assert (rows.values[0, 0], rows.warnings[0].code) == (-1, "unseen_category")
