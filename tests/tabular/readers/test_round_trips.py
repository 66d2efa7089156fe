"""Random tables, written in each format by libraries and by us, read back whole."""

import csv
import gzip
import io
import json
import random
from datetime import UTC, datetime, timedelta

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from app.tabular import writing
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


def workbook(table):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in [table, *rows_of(table)]:
        cells = (c.replace(tzinfo=None) if type(c) is datetime else c for c in row)
        book.active.append(list(cells))
    book.save(file)
    return file.getvalue()


def parquet(table):
    pq.write_table(pa.table(table), file := io.BytesIO(), row_group_size=7)
    return file.getvalue()


def ours(chunks):
    return lambda t: b"".join(chunks(pa.table(t).schema, pa.table(t).to_batches(9)))


WRITERS = {
    "commas.csv": delimited(","),
    "semicolons.csv": delimited(";", "utf-8-sig"),
    "tabs.tsv": delimited("\t", "utf-16"),
    "table.csv.gz": lambda table: gzip.compress(delimited(",")(table)),
    "table.json": lambda table: json.dumps(records(table), default=str, indent=1),
    "table.jsonl": lambda t: "\n".join(json.dumps(r, default=str) for r in records(t)),
    "table.xlsx": workbook,
    "table.parquet": parquet,
    "ours.csv": ours(writing.csv_chunks),
    "ours.parquet": ours(writing.parquet_chunks),
    "ours.arrow": ours(writing.arrow_chunks),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_random_table_reads_back_the_same(name):
    for seed in range(40):
        table = random_table(seed)
        assert columns(WRITERS[name](table), name) == table, seed
