"""Random tables, written in each format by libraries and by us, read back whole."""

import csv
import gzip
import io
import json
import random
from compression import zstd
from datetime import UTC, datetime, timedelta

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from app.tabular import writing
from tests.support import writers
from tests.support.ingesting import columns

PIECES = ["a", "é", "Z", ",", ";", '"', "'", "x y", "\t", "|", "日本", "\n", "=", "7"]


def random_table(seed):
    draw = random.Random(seed)

    def text():
        return "w" + "".join(draw.choices(PIECES, k=draw.randrange(4))) + "z"

    makers = [
        lambda: draw.randint(-(10**12), 10**12),
        lambda: round(draw.uniform(-1e4, 1e4)) + draw.choice([0.5, 0.25, 0.0625]),
        lambda: draw.random() < 0.5,
        lambda: (
            datetime(1990, 1, 1, tzinfo=UTC) + timedelta(seconds=draw.randrange(2**30))
        ),
        text,
    ]
    rows, table = draw.randint(3, 60), {}
    for place, make in enumerate(
        [makers[0], *draw.choices(makers, k=draw.randint(1, 7))]
    ):
        gaps = draw.choice([0, 0.3]) if place else 0
        cells = [None if n and draw.random() < gaps else make() for n in range(rows)]
        table[f"{text()} {place}".replace("\n", "").replace("\t", "")] = cells
    return table


def rows_of(table):
    return list(zip(*table.values(), strict=True))


def delimited(delimiter, encoding="utf-8"):
    def write(table):
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows([table, *rows_of(table)])
        return text.getvalue().encode(encoding)

    return write


def records(table):
    return [dict(zip(table, row, strict=True)) for row in rows_of(table)]


def workbook(write):
    def without_zones(row):
        return [c.replace(tzinfo=None) if type(c) is datetime else c for c in row]

    return lambda table: write([list(table), *map(without_zones, rows_of(table))])


def parquet(table):
    return writers.parquet(table, row_group_size=7)


def deltas(table):
    names = [name for name, cells in table.items() if type(cells[0]) is str]
    encodings = dict.fromkeys(names, "DELTA_BYTE_ARRAY")
    return writers.parquet(
        table,
        use_dictionary=False,
        column_encoding=encodings,
        use_deprecated_int96_timestamps=True,
    )


def by_polars(method, **options):
    return lambda t: writers.written(getattr(pl.DataFrame(t), method), **options)


def by_pandas(orient):
    return lambda t: pd.DataFrame(t).to_json(orient=orient, date_format="iso")


def ours(chunks):
    return lambda t: b"".join(chunks(pa.table(t).schema, pa.table(t).to_batches(9)))


WRITERS = {
    "commas.csv": delimited(","),
    "semicolons.csv": delimited(";", "utf-8-sig"),
    "tabs.tsv": delimited("\t", "utf-16"),
    "table.csv.gz": lambda table: gzip.compress(delimited(",")(table)),
    "table.json": lambda table: json.dumps(records(table), default=str, indent=1),
    "table.jsonl": lambda t: "\n".join(json.dumps(r, default=str) for r in records(t)),
    **{
        f"{form}.json": by_pandas(form)
        for form in ("columns", "index", "split", "table")
    },
    **{f"table.{kind}": workbook(write) for kind, write in writers.WORKBOOKS.items()},
    "table.zip": lambda table: writers.zipped({"table.csv": delimited(",")(table)}),
    "table.parquet.zst": lambda table: zstd.compress(parquet(table)),
    "deltas.parquet": deltas,
    "duckdb.parquet": lambda table: writers.by_duckdb("from t", t=pa.table(table)),
    "polars.parquet": by_polars("write_parquet"),
    "polars.arrow": by_polars("write_ipc", compression="lz4"),
    "table.parquet": parquet,
    "ours.csv": ours(writing.csv_chunks),
    "ours.parquet": ours(writing.parquet_chunks),
    "ours.arrow": ours(writing.arrow_chunks),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_random_table_reads_back_the_same(name):
    for seed in range(40 if name.endswith(("sv", "csv.gz")) else 8):
        table = random_table(seed)
        assert columns(WRITERS[name](table), name) == table, seed
