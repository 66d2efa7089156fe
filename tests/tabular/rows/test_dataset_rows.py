"""A stored dataset is scored as its uploaded file would be, whichever is read."""

from math import nan

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from app.tabular.columns import Spelling
from app.tabular.fields import Field
from app.tabular.ingestion.ingest import ingest
from app.tabular.options import ReadOptions
from app.tabular.rows import dataset_rows
from app.tabular.rows.reader import RowReader
from app.tabular.stored import StoredTable

CSV = "id,size,plan\n1,1.50,pro\n2,-999,new\n3,,basic\n"
SIZE = Field(name="size", type="number")
PLAN = Field(name="plan", type="category", categories=("basic", "pro"))


def uploaded(tmp_path, text):
    (tmp_path / "original").write_text(text)
    files = tmp_path / "original", "a.csv", ReadOptions(), tmp_path / "table"
    return ingest(*files, max_bytes=10**6)


@pytest.fixture
def profile(tmp_path):
    return uploaded(tmp_path, CSV)


def read_original(tmp_path, profile, fields):
    [batch] = dataset_rows.read_original(
        RowReader(fields), tmp_path / "original", "a.csv", profile, ["id"], max_bytes=99
    )
    return batch


def test_both_files_give_the_same_rows_when_the_types_agree(tmp_path, profile):
    fields, table = [SIZE, PLAN], StoredTable(tmp_path / "table", profile)
    assert dataset_rows.stored_table_suffices(fields, profile)
    [stored] = dataset_rows.read_stored(fields, table, ["id"])
    for rows, kept in (stored, read_original(tmp_path, profile, fields)):
        assert_array_equal(rows.values, [[1.5, 1], [-999, -1], [nan, 0]])
        assert [warning.code for warning in rows.warnings] == ["unseen_category"]
        assert kept["id"].to_pylist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("field", "values"),
    [
        (Field(name="size", type="category", categories=("1.5", "1.50")), [1, -1, nan]),
        (
            Field(name="size", type="number", spelling=Spelling(missing=("-999",))),
            [1.5, nan, nan],
        ),
    ],
    ids=["another type", "a declared gap"],
)
def test_a_column_that_the_model_reads_differently_needs_the_uploaded_text(
    tmp_path, profile, field, values
):
    assert not dataset_rows.stored_table_suffices([field], profile)
    rows, _ = read_original(tmp_path, profile, [field])
    assert_array_equal(rows.values[:, 0], values)


@pytest.mark.parametrize(
    ("cells", "field", "suffices"),
    [
        ("pro NULL", {"type": "category", "categories": ("pro",)}, True),
        ("pro NULL", {"type": "category", "categories": ("pro", "NULL")}, False),
        ("pro NULL", {"type": "text", "reads_words": True}, False),
        ("pro NA", {"type": "text", "reads_words": True, "missing": ("NA",)}, True),
        ("pro pro Pro", {"type": "category", "categories": ("pro", "Pro")}, False),
        ("13-Mar-45 13-Mar-50", {"type": "datetime", "latest_year": 2010}, True),
        ("13-Mar-45 13-Mar-50", {"type": "datetime"}, False),
    ],
)
def test_the_stored_table_is_used_only_if_it_gives_the_same_rows(
    tmp_path, cells, field, suffices
):
    profile = uploaded(tmp_path, "id,x\n" + "".join(f"1,{c}\n" for c in cells.split()))
    fields = [Field(name="x", spelling=Spelling(**field), **field)]
    table = StoredTable(tmp_path / "table", profile)
    [(stored, _)] = dataset_rows.read_stored(fields, table, [])
    original, _ = read_original(tmp_path, profile, fields)
    assert dataset_rows.stored_table_suffices(fields, profile) == suffices
    assert np.array_equal(stored.values, original.values, equal_nan=True) == suffices


def test_kept_columns_come_from_the_original_as_they_were_stored(tmp_path):
    profile = uploaded(tmp_path, "id,size\nAnn,1\nann,2\nann,3\nNULL,4\n")
    _, kept = read_original(tmp_path, profile, [SIZE])
    assert kept["id"].to_pylist() == ["ann", "ann", "ann", None]
