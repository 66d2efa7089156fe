"""Labels that differ only in case are one label, unless case is what they mean."""

import random
import string

import pytest

from app.tabular.profiling import profiler
from tests.support.ingesting import read
from tests.support.refusals import refused


def stored(cells, **options):
    profile, found = read("x\n" + "\n".join(cells), header=True, **options)
    return found["x"], profile.columns[0], [w.code for w in profile.warnings]


@pytest.mark.parametrize(
    ("usual", "slips"),
    [
        (["yes", "no"], ["Yes", "No"]),
        (["yes", "no"], ["NO"]),
        (["Y", "N"], ["y", "n"]),
        (["M", "F", "other"], ["f"]),
        (["NY", "CA", "TX"], ["ny"]),
        (["New York", "São Paulo"], ["NEW YORK", "SÃO PAULO", "New york"]),
        (["iOS", "Android"], ["ios", "IOS"]),
        (["McDonald", "PayPal"], ["Mcdonald", "paypal"]),
        (["SKU-12", "SKU-13"], ["sku-12"]),
    ],
)
def test_each_label_is_stored_in_its_commonest_spelling(usual, slips):
    values, column, warnings = stored(slips + usual * 9)
    commonest = {label.lower(): label for label in usual}
    assert values == [commonest[cell.lower()] for cell in slips] + usual * 9
    assert (column.distinct, warnings) == (len(usual), ["merged_case"])
    assert column.spelling.ignore_case


def base62(count, length):
    draw, digits = random.Random(0), string.ascii_letters + string.digits
    return ["x" + "".join(draw.choices(digits, k=length)) for _ in range(count)]


@pytest.mark.parametrize(
    "cells",
    [
        ["a", "A"] * 9,
        ["A", "B", "C"] * 9 + ["b"],
        ["AA"] * 81 + ["Aa"] * 18 + ["aa"],
        ["AABB", "AaBb", "AABb", "aabb"] * 9,
        ["MW"] * 20 + ["mW"],
        ["mWh", "MWh"] * 9,
        ["Mb", "MB", "GB"] * 9,
        ["mW", "kW"] * 9,
        ["AAA", "Aaa", "Baa"] * 9,
        base62(3000, 3),
        base62(50, 9),
    ],
    ids=lambda cells: cells[-1],
)
def test_codes_in_which_case_matters_stay_apart(cells):
    values, column, warnings = stored(cells)
    assert values == cells
    assert not column.spelling.ignore_case
    assert "merged_case" not in warnings


def test_an_option_keeps_labels_apart():
    cells = ["polish", "Polish", "polish"]
    values, column, _ = stored(cells, case_sensitive=["x"])
    assert (values, column.spelling.ignore_case) == (cells, False)
    with refused("unknown_column", "`case_sensitive` names 'X'.*mean 'x'"):
        stored(cells, case_sensitive=["X"])


def test_labels_are_merged_when_there_are_too_many_to_profile(monkeypatch):
    monkeypatch.setattr(profiler, "exact_up_to", lambda columns: 1024)
    towns = [f"Town{n}" for n in range(3000)]
    values, _, warnings = stored(["TOWN2999", *towns, *towns])
    assert (values, warnings) == (["Town2999", *towns, *towns], ["merged_case"])
    assert stored(towns)[1].spelling.ignore_case
    assert not stored(base62(3000, 9))[1].spelling.ignore_case
