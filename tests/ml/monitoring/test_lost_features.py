"""Which empty, constant or absent features stop a retraining."""

import numpy as np
import pyarrow as pa
import pytest

from app.ml.monitoring.lost_features import check_features_remain
from tests.support.refusals import refused
from tests.support.samples import trained, with_stored
from tests.support.steps import TREE, UNVALIDATED

N = np.arange(400)
KINDS = {
    "numbers": N / 7,
    "text": [f"k{n % 3}" for n in N],
    "ticks": ["x" if n % 2 else None for n in N],
    "rare": (N == 7).astype(float),
    "zeros": np.zeros(400),
    "zeros and gaps": pa.array(np.zeros(400), mask=N % 2 == 0),
    "one level": ["x"] * 400,
    "empty": pa.nulls(400, pa.float64()),
}


def check(then, now):
    rest = {"other": N % 11, "y": N / 3}
    features = [*then, "other"]
    model = trained(then | rest, spec=TREE, features=features, **UNVALIDATED).model
    return with_stored(now | rest, lambda t: check_features_remain(model, features, t))


@pytest.mark.parametrize(
    ("then", "now", "state"),
    [
        ("numbers", "empty", "empty"),
        ("numbers", "zeros", "constant"),
        ("numbers", "zeros and gaps", "constant"),
        ("text", "one level", "constant"),
        ("ticks", "empty", "empty"),
        ("ticks", "one level", "constant"),
    ],
)
def test_a_feature_that_no_longer_varies_is_refused(then, now, state):
    with refused("lost_features", rf"'a' \({state}\).*'exclude'"):
        check({"a": KINDS[then]}, {"a": KINDS[now]})


@pytest.mark.parametrize(
    ("then", "now"),
    [("empty", "empty"), ("zeros", "zeros"), ("zeros", "empty"), ("ticks", "ticks")],
)
def test_a_feature_that_has_lost_nothing_passes(then, now):
    assert check({"a": KINDS[then]}, {"a": KINDS[now]}) == []


def test_a_rare_value_that_may_be_absent_by_chance_gets_only_a_warning():
    [notice] = check({"a": KINDS["rare"]}, {"a": KINDS["zeros"]})
    assert (notice.code, notice.column) == ("constant_column", "a")


def test_absent_features_are_named_with_the_others():
    then = dict.fromkeys(["income", "b"], KINDS["numbers"])
    with refused("unknown_column", r"'income' \(absent; is it 'Income'.*'b' \(empty"):
        check(then, {"Income": KINDS["numbers"], "b": KINDS["empty"]})


def test_a_screenful_of_names_is_listed():
    names = [f"x{n}" for n in range(70)]
    with refused("lost_features", r"'x59' \(constant\) and 10 more"):
        check(*(dict.fromkeys(names, KINDS[kind]) for kind in ("numbers", "zeros")))
