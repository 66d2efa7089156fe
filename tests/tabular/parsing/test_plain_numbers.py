"""Leaving plain numbers to Arrow changes nothing but the time that it takes."""

import csv
import io
import random

import pytest

from app.errors import CoveyError
from app.tabular.inference.table_types import TableTypes
from app.tabular.ingestion import scanning
from app.tabular.readers.delimited import arrow_csv, body, lines
from tests.support.ingesting import read

USUAL = [
    lambda draw: draw.randrange(-50, 5000),
    lambda draw: draw.randrange(2),
    lambda draw: f"{draw.random() * 900 + 100:.2f}",
    lambda draw: f"{draw.random() * 3:.3f}",
    lambda draw: draw.choice(["a,b", "c", 'd"e']),
]
ODD = [
    "007",
    "008.45",
    "008.4",
    "0x1F",
    "NA",
    "nan",
    "1,5",
    "1.234",
    "2.5",
    "+3",
    "1E5",
]


def random_text(draw):
    makers = draw.choices(USUAL, k=4)
    rows = [[make(draw) for make in makers] for _ in range(1500)]
    for _ in range(2):
        rows[draw.choice([0, 60, 700, -1])][draw.randrange(4)] = draw.choice(ODD)
    writer = csv.writer(text := io.StringIO(), delimiter=draw.choice(",; "))
    writer.writerows([["a", "b", "c", "d"], *rows])
    return text.getvalue()


def outcome(text):
    try:
        profile, found = read(text, header=True)
    except CoveyError as error:
        return error.detail
    return [(c.type, c.spelling) for c in profile.columns], profile.warnings, found


@pytest.mark.parametrize("seed", range(3))
def test_a_file_is_read_as_if_all_its_cells_came_as_text(monkeypatch, seed):
    draw = random.Random(seed)
    texts = [random_text(draw) for _ in range(12)]
    monkeypatch.setattr(body, "batch_bytes", lambda columns: 6000)
    monkeypatch.setattr(lines, "_TAIL_BYTES", 100)
    monkeypatch.setattr(arrow_csv, "_LEAST_PART_BYTES", 2000)
    monkeypatch.setattr(arrow_csv, "_PART_BYTES_PER_COLUMN", 1)
    quick = list(map(outcome, texts))
    monkeypatch.setattr(TableTypes, "may_be_plain", lambda self: [])
    monkeypatch.setattr(scanning, "_is_plain", lambda field, evidence: False)
    assert quick == list(map(outcome, texts))
