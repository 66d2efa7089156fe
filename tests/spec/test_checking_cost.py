"""Checking a job costs in proportion to its size. Each cap is many times the need."""

import json
import pickle
import time
from contextlib import contextmanager
from itertools import product

import numpy as np
import pytest
from pydantic import ValidationError

from app.api.protocol_schemas import InferRequest
from app.ml.recipe.options import TrainingOptions
from app.ml.recipe.resolving import Recipe, resolve
from app.spec.suggestions import nearest_name
from tests.support.refusals import refused
from tests.support.samples import recipe_for, table_for, with_stored

TREE = {"type": "tree"}


@contextmanager
def within(cpu_seconds):
    started = time.thread_time()
    yield
    assert time.thread_time() - started < cpu_seconds


def vote(members):
    return {"type": "voting", "estimators": members}


def tune_of_2000_trees(last_choice):
    space = {
        f"estimators.{n % 10}.estimators.{n}.max_depth": {"choices": [*range(1, 101)]}
        for n in range(200)
    }
    list(space.values())[-1]["choices"][-1] = last_choice
    estimator = vote([vote([TREE] * 200)] * 10)
    return {"type": "tune", "estimator": estimator, "space": space}


def test_20000_choices_for_2000_trees_are_checked_stored_and_read_back():
    with within(10):
        recipe = recipe_for(table_for("binary"), spec=tune_of_2000_trees(100))
        stored = recipe.model_dump_json()
        assert Recipe.model_validate_json(stored).model_dump_json() == stored
        assert pickle.loads(pickle.dumps(recipe)) == recipe


def test_the_last_of_20000_choices_is_still_refused():
    with within(10), refused("invalid_spec", "199.max_depth' cannot be 0"):
        recipe_for(table_for("binary"), spec=tune_of_2000_trees(0))


def test_a_default_space_that_could_not_be_read_back_is_refused():
    spec = {"type": "tune", "estimator": vote([vote([TREE] * 200)] * 10)}
    with within(10), refused("invalid_spec", "over 200 parameters"):
        recipe_for(table_for("binary"), spec=spec)


def stacks(depth, leaf):
    if not depth:
        return leaf
    below = stacks(depth - 1, leaf)
    return {"type": "stacking", "estimators": [below], "final_estimator": below}


MISSPELT = TREE | {f"min_samples_{n}": 1 for n in range(30)}
WRONG = [{}] * 1000
NAMED = {str(n): {} for n in range(200)}
TUNE = {"type": "tune", "estimator": TREE}


@pytest.mark.parametrize(
    "body",
    [
        {"spec": vote([MISSPELT] * 200)},
        {"spec": stacks(7, MISSPELT)},
        {"spec": vote([TREE]) | {"weights": WRONG}},
        {"spec": TUNE | {"space": NAMED}},
        {"spec": TUNE | {"space": {"alpha": {"choices": [WRONG] * 100}}}},
        dict.fromkeys(("features", "exclude", "quantities", "quantiles"), WRONG),
        dict.fromkeys(("class_weight", "monotone"), NAMED),
    ],
)
def test_errors_do_not_grow_with_the_body(body):
    with pytest.raises(ValidationError) as raised:
        TrainingOptions.model_validate(body)
    assert raised.value.error_count() <= 20


@pytest.mark.parametrize("model", [TrainingOptions, InferRequest])
def test_every_list_and_dict_stops_at_its_first_wrong_item(model):
    def collections(schema):
        if isinstance(schema, dict):
            items = schema.get("items_schema") or schema.get("values_schema")
            if items and items["type"] != "any":
                yield schema
            schema = list(schema.values())
        for part in schema if isinstance(schema, list | tuple) else ():
            yield from collections(part)

    found = list(collections(model.__pydantic_core_schema__))
    assert {schema.get("fail_fast") for schema in found} == {True}


def test_a_suggestion_among_many_long_and_alike_names_is_quick():
    names = [f"{'ab' * 95}{n}" for n in range(10_000)]
    with within(10):
        assert nearest_name("a" * 199, names) is None
        assert nearest_name("a" * 40, names, cutoff=0.4) is None
    assert nearest_name("x" * 50 + "_totl", ["y", "x" * 50 + "_total"]) is not None
    assert nearest_name("AEG", [*names[:50], "age", "wage_eg"]) == "age"


def test_long_lists_of_columns_cost_their_length():
    spellings = product(["y", "Y"], ["ear", "r"], product("_-. ", repeat=5))
    names = [f"{y}{ear}{''.join(end)}_" for y, ear, end in spellings][:3000]
    columns = {name: np.arange(2000, 2030) for name in names} | {"y": [0, 1] * 15}
    options = TrainingOptions(
        target="y",
        features=names * 20,
        quantities=names * 20,
        monotone=dict.fromkeys(names, 1),
    )
    inherited = TrainingOptions(exclude=["absent"] * 300_000)

    def check(table):
        with within(10):
            assert len(resolve(options, table).monotone) == len(names)
            assert options.overlaid(inherited).monotone == options.monotone

    with_stored(columns, check)


def test_many_spellings_of_many_classes_cost_their_number():
    columns = {"a": np.arange(2000.0), "y": np.arange(2000) % 1000}
    weights = {f"999.{'0' * (n % 100)}e{'0' * (n // 100)}0": 2 for n in range(50_000)}
    with within(10):
        recipe = recipe_for(columns, class_weight=weights)
    assert recipe.class_weights[-2:] == [1, 2]


def test_a_very_deep_spec_is_refused():
    nested = '{"type": "bagging", "estimator": ' * 200 + json.dumps(TREE) + "}" * 200
    with within(1), pytest.raises(ValidationError, match="recursion"):
        TrainingOptions.model_validate({"spec": json.loads(nested)})
