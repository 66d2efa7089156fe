"""Neither the order of a file's rows nor the size of its batches changes its types."""

import random
from datetime import date, timedelta

import pyarrow as pa
import pytest

from app.errors import CoveyError
from app.tabular.ingestion import ingest
from app.tabular.readers.source import RawBatch, RawTable
from tests.support.ingesting import read


def day(draw):
    return date(1950, 1, 1) + timedelta(draw.randrange(25_000))


CELLS = [
    lambda draw: str(draw.randrange(1000)),
    lambda draw: str(draw.randrange(4)),
    lambda draw: f"{draw.random() * 100:.2f}",
    lambda draw: f"{draw.random() * 100:06.2f}",
    lambda draw: f"{draw.random() * 100:.3f}",
    lambda draw: f"{draw.random() * 100:.1f}".replace(".", ","),
    lambda draw: f"{draw.randrange(1000, 9999):,}",
    lambda draw: f"{draw.randrange(9)} {draw.choice(['day', 'days', 'kg'])}",
    lambda draw: f"+47{draw.randrange(10**7, 10**8)}",
    lambda draw: f"{draw.randrange(9)}E{draw.randrange(30)}",
    lambda draw: f"V{draw.randrange(200)}",
    lambda draw: f"{day(draw)}",
    lambda draw: f"{day(draw):%Y%m%d}",
    lambda draw: f"{day(draw):%Y-%m}",
    lambda draw: f"{day(draw):%d/%m/%Y}",
    lambda draw: f"{day(draw):%m/%d/%y}",
    lambda draw: f"{draw.randrange(26)}:30:00",
    lambda draw: draw.choice(["true", "FALSE"]),
    lambda draw: draw.choice(["yes", "no", "yes", "no", "Yes"]),
    lambda draw: draw.choice(["EU", "US"]),
    lambda draw: draw.choice(["NA", "NULL", "?", ""]),
    lambda draw: " ".join(draw.choices(["ab", "cd", "ef"], k=draw.randrange(1, 5))),
    lambda draw: "closed",
    lambda draw: "inf",
]


def random_rows(draw):
    """Two columns, each of one kind of cell with another in every so many rows."""
    kinds = [(*draw.sample(CELLS, 2), draw.choice([2, 3, 7, 30, 180])) for _ in "ab"]
    return [
        [(usual if n % step else odd)(draw) for usual, odd, step in kinds]
        for n in range(180)
    ]


def outcome(monkeypatch, rows, size):
    def batches():
        for start in range(0, len(rows), size):
            cells = zip(*rows[start : start + size], strict=True)
            yield RawBatch(list(map(pa.array, cells)), str)

    def open_table(source, name, options, *_):
        csv = options.model_copy(update={"delimiter": ";"})
        return RawTable(["a", "b"], batches, csv)

    monkeypatch.setattr(ingest, "open_table", open_table)
    try:
        profile, found = read("")
    except CoveyError as error:
        return error.code
    described = [(c.type, c.spelling, c.missing, c.distinct) for c in profile.columns]
    return described, sorted(map(str, zip(*found.values(), strict=True)))


@pytest.mark.parametrize("seed", range(4))
def test_order_and_batch_size_change_no_type_value_or_refusal(monkeypatch, seed):
    draw = random.Random(seed)
    for _ in range(20):
        rows = random_rows(draw)
        expected = outcome(monkeypatch, rows, len(rows))
        turn = draw.randrange(len(rows))
        for order in (rows[turn:] + rows[:turn], draw.sample(rows, 180), sorted(rows)):
            assert outcome(monkeypatch, order, draw.randint(20, 90)) == expected, rows[
                :8
            ]


def test_padded_measures_are_told_from_codes_by_all_their_rows(monkeypatch):
    rows = [["250.8", "250.80"]] * 5 + [["008.45", "008.45"]] * 5
    described, _ = outcome(monkeypatch, rows, 5)
    assert [kind for kind, *_ in described] == ["category", "number"]


def test_the_least_int64_among_small_numbers_is_an_integer():
    profile, columns = read(f'[{{"a": {-(2**63)}}}, {{"a": 5}}]', "table.json")
    assert (profile.columns[0].type, columns["a"]) == ("integer", [-(2**63), 5])


def test_a_long_integer_may_have_thousands_of_leading_zeros():
    cell = "0" * 5000 + "9" * 19
    assert read(f"a\n{cell}\n5\n")[1] == {"a": [cell, "5"]}


def test_a_huge_number_beside_thousands_marks_does_not_overflow():
    assert read("a;b\n1,234;1\n1.7e308;2\n")[1]["a"] == [1234, 1.7e308]
