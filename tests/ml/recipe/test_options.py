"""What a retraining request inherits from its model's options."""

import pytest

from app.ml.recipe.options import TrainingOptions
from tests.support.refusals import refused
from tests.support.samples import recipe_for, table_for

STORED = {"target": "y", "task": "classification", "features": ["a", "b", "c"]}
ABOUT_CLASSES = {"metric": "roc_auc", "positive_class": 1, "threshold": 0.3}


def overlaid(request, **stored):
    options = TrainingOptions.model_validate(STORED | stored)
    return options.overlaid(TrainingOptions.model_validate(request))


@pytest.mark.parametrize(
    "given",
    [
        {"target": "a"},
        {"weight": "a"},
        {"validation": {"group": "a"}},
        {"exclude": ["a"]},
    ],
)
def test_a_column_that_gets_another_role_is_no_longer_a_feature(given):
    assert overlaid(given).features == ["b", "c"]


def test_a_time_column_stays_a_feature():
    assert overlaid({"validation": {"time": "a"}}).features == ["a", "b", "c"]


def test_a_group_that_was_listed_as_a_feature_stays_one():
    given = {"validation": {"group": "a", "folds": 3}}
    assert overlaid(given, validation={"group": "a"}).features == ["a", "b", "c"]


def test_exclusions_add_up():
    options = overlaid({"exclude": ["a"]}, exclude=["leak"])
    assert (options.features, options.exclude) == (["b", "c"], ["a", "leak"])


def test_listing_a_feature_lifts_only_its_own_exclusion():
    options = overlaid({"features": ["a", "x"]}, exclude=["x", "leak"])
    assert (options.features, options.exclude) == (["a", "x"], ["leak"])
    assert overlaid({"features": None}, exclude=["leak"]).exclude == ["leak"]


@pytest.mark.parametrize("given", [{"exclude": ["a"]}, {"validation": {"group": "a"}}])
def test_dropping_the_last_feature_brings_in_no_other_columns(given):
    options = overlaid(given, features=["a"])
    with refused("no_features"):
        recipe_for(table_for("binary"), **options.model_dump())


@pytest.mark.parametrize("given", [{"target": "z"}, {"task": "regression"}])
def test_a_new_target_or_task_drops_what_described_the_old(given):
    options = overlaid(given, **ABOUT_CLASSES)
    assert (options.metric, options.positive_class, options.threshold) == (None,) * 3
    assert options.task == given.get("task")


def test_repeating_the_target_and_task_drops_nothing():
    given = {"target": "y", "task": "classification"}
    assert overlaid(given, **ABOUT_CLASSES) == overlaid({}, **ABOUT_CLASSES)


def test_the_weight_that_becomes_the_target_is_no_longer_the_weight():
    assert overlaid({"target": "w"}, weight="w").weight is None


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, {"a": 1, "b": -1}),
        ({"positive_class": "1"}, {"a": 1, "b": -1}),
        ({"positive_class": 0}, {"a": -1, "b": 1}),
        ({"exclude": ["a"]}, {"b": -1}),
        ({"features": ["a", "c"]}, {"a": 1}),
        ({"positive_class": 0, "monotone": {"a": 1}}, {"a": 1}),
        ({"target": "c"}, None),
    ],
)
def test_inherited_monotone_constraints_keep_their_meaning(given, expected):
    stored = {"positive_class": 1, "monotone": {"a": 1, "b": -1}}
    assert overlaid(given, **stored).monotone == expected
