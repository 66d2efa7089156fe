"""Parquet and Arrow files give every column that can be read, and name the rest."""

import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import feather

from app.tabular.earlier import EarlierFile
from app.tabular.options import ReadOptions
from app.tabular.readers.formats import open_table
from tests.support.ingesting import columns, read
from tests.support.refusals import refused
from tests.support.writers import arrow, by_duckdb, by_fastparquet, parquet, written

DAY = datetime(2024, 1, 31, tzinfo=UTC)
KEY = uuid.UUID("00112233-4455-6677-8899-aabbccddee00")
TYPES = {
    "nanoseconds": (pa.array([DAY, None], pa.timestamp("ns")), DAY),
    "zone": (pa.array([DAY, None], pa.timestamp("s", "Asia/Tokyo")), DAY),
    "date": (pa.array([date(2024, 1, 31), None], pa.date64()), DAY),
    "time in ns": (pa.array([time(9, 30), None], pa.time64("ns")), "09:30:00"),
    "time in s": (pa.array([time(9, 30), None], pa.time32("s")), "09:30:00"),
    "fraction": (pa.array([time(9, 0, 10, 500_000), None]), "09:00:10.5"),
    "duration": (pa.array([timedelta(hours=26), None], pa.duration("ms")), 93_600),
    "float16": (pa.array([1.5, None], pa.float16()), 1.5),
    "decimal32": (pa.array([Decimal("1.234"), None], pa.decimal32(6, 3)), 1.234),
    "decimal256": (pa.array([Decimal(12), None], pa.decimal256(50)), 12),
    "uuid": (pa.array([KEY.bytes, None], pa.uuid()), str(KEY)),
    "json": (pa.array(['{"a":1}', None], pa.json_()), '{"a":1}'),
    "bool8": (pa.array([1, None], pa.bool8()), True),
    "bytes": (pa.array(["é".encode(), None]), "é"),
    "fixed bytes": (pa.array([b"ab\0", None], pa.binary(3)), "ab"),
    "text view": (
        pa.array(["word " * 9 + "z", None], pa.string_view()),
        "word " * 9 + "z",
    ),
    "bytes view": (pa.array([b"ab", None], pa.binary_view()), "ab"),
    "large text": (pa.array(["ab", None], pa.large_string()).dictionary_encode(), "ab"),
}
ARROW_TYPES = {
    "runs": (pa.RunEndEncodedArray.from_arrays([1, 2], ["a", None]), "a"),
    "levels of numbers": (pa.array([7, None]).dictionary_encode(), "7"),
    "levels of booleans": (pa.array([True, None]).dictionary_encode(), "true"),
    "days": (pa.array([(0, 1, 10**9), None], pa.month_day_nano_interval()), 86_401),
}
UNREADABLE = {
    "raw bytes": pa.array([b"a", b"\xff\xfe"]),
    "raw bytes,": pa.array([b"\x01\x02", b"\x03\x04"], pa.binary(2)),
    "not UTF-8": pa.array([b"a", b"K\xf6ln"]).view(pa.string()),
    "not single values": pa.array([[1], [2, 3]]),
    "are not single": pa.array([{"a": 1, "b": "x"}] * 2),
    "cells are not": pa.array([[("k", 1)]] * 2, pa.map_(pa.string(), pa.int8())),
    "years 1 to 9999": pa.array([0, 2**31 - 1], pa.date32()),
    "within the years": pa.array([0, -(2**62)], pa.timestamp("us")),
}


@pytest.mark.parametrize("name", TYPES | ARROW_TYPES)
def test_every_type_of_single_values_is_read(name):
    array, value = (TYPES | ARROW_TYPES)[name]
    for write in (arrow, parquet)[: 1 + (name in TYPES)]:
        assert columns(write({"x": array})) == {"x": [value, None]}


@pytest.mark.parametrize("write", [parquet, arrow])
@pytest.mark.parametrize("reason", UNREADABLE)
def test_an_unreadable_column_alone_is_left_out(write, reason):
    content = write({"a": [1, 2], "bad": UNREADABLE[reason], "z": ["x", "y"]})
    profile, found = read(content)
    assert found == {"a": [1, 2], "z": ["x", "y"]}
    (warning,) = (w for w in profile.warnings if w.code == "skipped_column")
    assert warning.column == "bad"
    assert reason in warning.message


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_every_encoding_is_read(encoding):
    table = {"s": ["ab", None, "abc"], "i": [1, 5, 3], "f": [0.5, 1.5, None]}
    encodings = {"s": encoding, "i": "DELTA_BINARY_PACKED", "f": "BYTE_STREAM_SPLIT"}
    content = parquet(table, use_dictionary=False, column_encoding=encodings)
    assert columns(content) == table


def test_a_name_may_stand_twice_or_look_like_a_path():
    arrays = [pa.array([{"b": 1}]), pa.array(["x"]), pa.array([2]), pa.array([3])]
    content = parquet(pa.table(arrays, ["a", "a.b", "n", "n"]))
    assert columns(content) == {"a.b": ["x"], "n": [2], "n_2": [3]}


@pytest.mark.parametrize(
    "frequency",
    ["Y", "Y-JUN", "Q", "Q-MAR", "M", "2M", "W", "W-WED", "D", "h", "min", "s", "ms"],
)
def test_a_period_is_read_as_its_start(frequency):
    periods = pd.PeriodIndex(["1965-03-09 10:20", None, "2024-11-30"], freq=frequency)
    first, _, last = periods.start_time.tz_localize(UTC)
    frame = pd.DataFrame({"p": periods})
    assert columns(frame.to_parquet()) == {"p": [first, None, last]}


def test_intervals_are_read_as_pandas_prints_them():
    bands = pd.arrays.IntervalArray.from_tuples([(0.5, 1), None], closed="left")
    assert columns(pd.DataFrame({"x": bands}).to_parquet()) == {
        "x": ["[0.5, 1.0)", None]
    }


FRAME_WRITERS = [
    pd.DataFrame.to_parquet,
    by_fastparquet,
    lambda f: written(f.to_feather),
]


@pytest.mark.parametrize("write", FRAME_WRITERS)
@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (pd.RangeIndex(3), {}),
        (pd.Index([7, 2, 3]), {}),
        (pd.Index([7, 2, 3], name="id"), {"id": [7, 2, 3]}),
        (pd.RangeIndex(1990, 2020, 10, name="year"), {"year": [1990, 2000, 2010]}),
        (pd.DatetimeIndex([DAY] * 3), {"index": [DAY] * 3}),
        (pd.Index(["a", "b", "c"]), {"index": ["a", "b", "c"]}),
    ],
)
def test_an_index_is_data_unless_it_numbers_the_rows(write, index, expected):
    frame = pd.DataFrame({"x": [0.5, 1.5, 2.5]}, index)
    assert columns(write(frame)) == {"x": [0.5, 1.5, 2.5]} | expected


@pytest.mark.parametrize("write", FRAME_WRITERS)
def test_categories_of_numbers_and_durations_survive_each_engine(write):
    frame = pd.DataFrame(
        {"zip": pd.Categorical([1234, 99]), "span": pd.to_timedelta([1, 50], "h")}
    )
    assert columns(write(frame)) == {"zip": ["1234", "99"], "span": [3600, 180_000]}


def test_spark_s_intervals_are_seconds():
    fields = '{"fields": [{"name": "a", "type": "interval day to hour"}]}'
    metadata = {"org.apache.spark.sql.parquet.row.metadata": fields}
    table = pa.table({"a": [90 * 10**6], "b": [90 * 10**6]}, metadata=metadata)
    assert columns(parquet(table)) == {"a": [90], "b": [90 * 10**6]}


def test_an_encoding_that_arrow_lacks_costs_only_its_column():
    flags = pd.Categorical([True, False])
    frame = pd.DataFrame({"a": ["x", "y"], "flag": flags, "b": [True, False]})
    profile, found = read(by_fastparquet(frame))
    assert found == {"a": ["x", "y"], "b": [True, False]}
    assert profile.warnings[0].column == "flag"


@pytest.mark.parametrize("version", ["V1", "V2"])
def test_duckdb_s_own_types_are_read(version):
    query = f"""select '{KEY}'::uuid u, '[1]'::json j, interval 26 hours i,
        'a'::enum('a', 'b') e, 5::hugeint h, 'text' t, 1.25::decimal(9, 2) d,
        interval 1 month "months", 'infinity'::date never"""
    profile, found = read(
        by_duckdb(query, f"format parquet, parquet_version {version}")
    )
    row = [str(KEY), "[1]", 93_600, "a", 5, "text", 1.25]
    assert found == {name: [cell] for name, cell in zip("ujiehtd", row, strict=True)}
    skipped = [w.column for w in profile.warnings if w.code == "skipped_column"]
    assert skipped == ["months", "never"]


@pytest.mark.parametrize("compression", ["uncompressed", "lz4", "zstd"])
@pytest.mark.parametrize("writer", ["write_ipc", "write_ipc_stream", "write_parquet"])
def test_polars_files_are_read(writer, compression):
    table = {"c": ["a", None], "e": ["hi", "lo"], "s": ["x" * 20, "y"], "d": [DAY] * 2}
    frame = pl.DataFrame(table).cast({"c": pl.Categorical, "e": pl.Enum(["lo", "hi"])})
    assert columns(written(getattr(frame, writer), compression=compression)) == table


@pytest.mark.filterwarnings("ignore:Feather V1:DeprecationWarning")
def test_the_first_version_of_feather_is_read():
    table = {"a": [1, 2], "b": ["x", None]}
    content = written(lambda f: feather.write_feather(pa.table(table), f, version=1))
    assert columns(content) == table


def test_a_feature_that_cannot_be_read_is_refused_with_the_reason():
    content, earlier = parquet({"a": [1], "B": [b"\xff"]}), EarlierFile(required=("b",))
    with refused("unreadable_column", "'B' cannot be read: it holds raw bytes"):
        open_table(content, "", ReadOptions(), 10**6, earlier)


def test_a_damaged_or_empty_file_is_refused():
    for write in (parquet, arrow):
        with refused("unreadable_file"):
            read(write({"a": ["x", "y"]})[:-20])
        with refused("empty_file"):
            read(write({"a": pa.array([], pa.string())}))


def repeated(text, kind):
    values = pa.array([text], kind)
    return pa.chunked_array([values] * 2000)


LONG = "x" * 100_000
BOMBS = {
    "dictionary": lambda: parquet({"a": repeated(LONG, pa.string())}),
    "json": lambda: parquet({"a": repeated(LONG, pa.json_())}),
    "prefixes": lambda: parquet(
        {"a": repeated(LONG, pa.string())},
        use_dictionary=False,
        column_encoding="DELTA_BYTE_ARRAY",
    ),
    "fixed": lambda: parquet({"a": repeated(LONG.encode(), pa.binary(len(LONG)))}),
    "runs": lambda: arrow({"a": pa.RunEndEncodedArray.from_arrays([10**6], [LONG])}),
    "endless run": lambda: arrow(
        {"a": pa.RunEndEncodedArray.from_arrays([10**9], [1])}
    ),
    "views": lambda: written(
        pl.DataFrame({"a": [LONG]})[np.zeros(2000, int)].write_ipc, compression="zstd"
    ),
    "levels": lambda: arrow(
        {
            "a": pa.DictionaryArray.from_arrays(
                [0] * 2000, pa.array([LONG], "large_utf8")
            )
        }
    ),
    "zeros": lambda: arrow({"a": np.zeros(2 * 10**7)}, compression="zstd"),
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_small_file_that_unpacks_beyond_the_limit_is_refused(name):
    content = BOMBS[name]()
    assert len(content) < 10**6
    with refused("too_large"):
        read(content)
