"""Parquet, Arrow, archives and JSON from real writers, uploaded and then scored."""

import lzma
import uuid
from datetime import datetime

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests.support.sending import send_file, train_tree, try_upload
from tests.support.steps import problem
from tests.support.writers import by_duckdb, parquet, written, zipped

TABLE = {"plan": ["basic", "pro"] * 10, "y": ["stays", "leaves"] * 10}
CSV = pd.DataFrame(TABLE).to_csv(index=False)
FILES = {
    "polars.arrow": written(pl.DataFrame(TABLE).write_ipc),
    "deltas.parquet": parquet(
        TABLE, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY"
    ),
    "duckdb.parquet": by_duckdb(
        "from t", "format parquet, parquet_version V2", t=pa.table(TABLE)
    ),
    "table.zip": zipped({"table.csv": CSV, "__MACOSX/._table.csv": "x"}),
    "table.parquet.xz": lzma.compress(parquet(TABLE)),
    "pandas.json": pd.DataFrame(TABLE).to_json(),
}


def test_each_file_is_read_alike_by_upload_and_predict(covey):
    model = train_tree(covey, CSV)
    for name, content in FILES.items():
        rows = covey.rows(covey.upload(content, name))
        assert rows == pd.DataFrame(TABLE).to_dict("records"), name
        assert send_file(covey, model, content).json()["predictions"] == TABLE["y"], (
            name
        )


def test_int96_times_reach_from_year_1_to_9999(covey):
    days = [datetime(9999, 12, 31), datetime(1, 1, 1), datetime(2024, 1, 31)]
    content = parquet(
        {"until": days}, use_deprecated_int96_timestamps=True, store_schema=False
    )
    found = [row["until"][:10] for row in covey.rows(covey.upload(content))]
    assert found == ["9999-12-31", "0001-01-01", "2024-01-31"]


def test_uuids_json_periods_and_intervals_are_read_and_scored(covey):
    key = uuid.uuid4()
    frame = pd.DataFrame(
        {
            "band": pd.cut([5, 15] * 10, [0, 10, 20]),
            "month": pd.PeriodIndex(["2024-02"] * 20, freq="M"),
            "y": TABLE["y"],
        }
    )
    content = written(frame.to_feather)
    first = {"band": "(0, 10]", "month": "2024-02-01T00:00:00Z", "y": "stays"}
    assert covey.rows(covey.upload(content), 1) == [first]
    answer = send_file(covey, train_tree(covey, content), content).json()
    assert answer["predictions"] == TABLE["y"]

    others = {
        "key": pa.array([key.bytes], pa.uuid()),
        "doc": pa.array(['{"a":1}'], pa.json_()),
        "band": pa.array(frame["band"].astype("interval[int64, right]")[:1]),
    }
    assert covey.rows(covey.upload(parquet(others))) == [
        {"key": str(key), "doc": '{"a":1}', "band": "(0, 10]"}
    ]


def test_raw_bytes_far_down_cost_only_their_column(covey):
    rows = 140_000
    content = parquet({"n": range(rows), "blob": [b"text"] * (rows - 1) + [b"\xff"]})
    dataset = covey.upload(content)
    assert covey.rows(dataset, 1) == [{"n": 0}]
    warning = dataset["warnings"][0]
    assert (warning["code"], warning["column"]) == ("skipped_column", "blob")


def test_on_predict_an_unreadable_column_matters_only_as_a_feature(covey):
    model = train_tree(covey, CSV)
    answer = send_file(covey, model, parquet({"plan": ["pro"], "blob": [b"\xff"]}))
    assert answer.json()["predictions"] == ["leaves"]
    answer = send_file(covey, model, parquet({"plan": [b"\xff"], "n": [1]}))
    assert "'plan' cannot be read: it holds raw bytes" in problem(answer, 422)


def test_a_file_of_only_nested_columns_is_not_called_empty(covey):
    answer = try_upload(covey, parquet({"tags": [["a"]], "point": [{"x": 1}]}))
    detail = problem(answer, 422, "unreadable_column")
    assert "'tags'" in detail
    assert "'point'" in detail


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        (
            b"@relation iris\n@attribute a real\n@data\n1\n",
            "unsupported_format",
            "ARFF",
        ),
        (zipped({"a.csv": CSV, "b.csv": CSV}), "several_tables", "'a.csv', 'b.csv'"),
        (
            "city\nKöln\nZürich\nMálaga\n".encode().replace(b"\xc3\xbc", b"\xc3"),
            "bad_encoding",
            "ine 3",
        ),
    ],
    ids=["arff", "two tables", "damaged character"],
)
def test_a_refusal_names_its_cause(covey, content, code, words):
    assert words in problem(try_upload(covey, content), 422, code)
