"""Which task a job gets: by its request, then by its target's name and values."""

import numpy as np
import pytest

from tests.support.refusals import refused
from tests.support.samples import recipe_for

BINARY = np.repeat([0, 1], [70, 30])
EVEN = np.arange(300) % 5 + 1
COUNTS = np.repeat(range(5), [200, 70, 20, 8, 2])
J_SHAPED = np.repeat(range(1, 6), [60, 20, 30, 60, 130])
THIRTY = np.arange(300) % 30
PEAKED = np.random.default_rng(0).binomial(200, 0.5, 2000)
FRACTIONS = np.arange(100) / 7
TEXT = ["a", "b"] * 50
ABSOLUTE = {"type": "gradient_boosting", "loss": "absolute_error"}
TUNED = {
    "type": "tune",
    "estimator": {"type": "gradient_boosting"},
    "space": {"loss": {"choices": ["squared_error", "absolute_error"]}},
}
SOFTENED = {"type": "voting", "estimators": [{"type": "tree"}], "temperature": 2}


def outcome(name, values, **options):
    """The task, and whether there is a warning about it."""
    x = np.random.default_rng(0).normal(size=len(values))
    recipe = recipe_for({"x": x, name: values}, target=name, **options)
    return recipe.task, any(each.code == "task_inferred" for each in recipe.warnings)


@pytest.mark.parametrize(
    ("name", "values", "options", "task"),
    [
        ("stars", EVEN, {"task": "classification"}, "classification"),
        ("y", J_SHAPED, {"task": "regression"}, "regression"),
        ("class", BINARY, {"metric": "rmse"}, "regression"),
        ("y", THIRTY, {"metric": "accuracy"}, "classification"),
        ("y", THIRTY * 1.0, {"metric": "accuracy"}, "classification"),
        ("stars", EVEN, {"class_weight": "balanced"}, "classification"),
        ("y", BINARY * 7, {"positive_class": 7}, "classification"),
        ("y", BINARY * 7, {"threshold": 0}, "classification"),
        ("y", EVEN, {"spec": ABSOLUTE}, "regression"),
        ("y", EVEN, {"spec": {"type": "bagging", "estimator": ABSOLUTE}}, "regression"),
        ("y", EVEN, {"spec": TUNED}, "regression"),
        ("y", COUNTS, {"spec": SOFTENED}, "classification"),
    ],
)
def test_the_request_decides_first(name, values, options, task):
    assert outcome(name, values, **options) == (task, False)


@pytest.mark.parametrize(
    ("values", "options", "code"),
    [
        (EVEN, {"task": "classification", "metric": "rmse"}, "invalid_metric"),
        (EVEN, {"task": "regression", "class_weight": "balanced"}, "invalid_option"),
        (EVEN, {"task": "classification", "spec": ABSOLUTE}, "invalid_spec"),
        (BINARY, {"metric": "mae", "threshold": 0.3}, "invalid_option"),
        (BINARY, {"metric": "f1", "spec": ABSOLUTE}, "invalid_spec"),
        (TEXT, {"metric": "rmse"}, "invalid_metric"),
        (TEXT, {"task": "regression"}, "invalid_target"),
        (FRACTIONS, {"metric": "accuracy"}, "invalid_metric"),
        (np.arange(1500), {"metric": "accuracy"}, "too_many_classes"),
    ],
)
def test_a_contradiction_is_refused_in_terms_of_task(values, options, code):
    with refused(code, "'task'"):
        outcome("y", values, **options)


@pytest.mark.parametrize(
    ("name", "values", "task"),
    [
        ("y", BINARY, "classification"),
        ("y", BINARY == 1, "classification"),
        ("claims", BINARY * 1.0, "classification"),
        ("stars", TEXT, "classification"),
        ("stars", EVEN, "regression"),
        ("stars", J_SHAPED, "regression"),
        ("strikes", COUNTS, "regression"),
        ("Cover_Type", J_SHAPED, "classification"),
        ("label", THIRTY, "classification"),
        ("department_budget", THIRTY * 1000, "regression"),
        ("product_code", THIRTY * 37, "classification"),
        ("y", THIRTY, "regression"),
        ("label", np.arange(1500), "regression"),
        ("label", FRACTIONS, "regression"),
        ("y", EVEN / 2, "regression"),
    ],
)
def test_a_plain_case_gets_no_warning(name, values, task):
    assert outcome(name, values) == (task, False)


@pytest.mark.parametrize(
    ("name", "values", "task"),
    [
        ("y", COUNTS, "regression"),
        ("target", EVEN, "classification"),
        ("class", COUNTS, "classification"),
        ("label", PEAKED, "regression"),
        ("class", PEAKED, "regression"),
        ("price", BINARY + 9.5, "classification"),
    ],
)
def test_a_guess_gets_a_warning(name, values, task):
    assert outcome(name, values) == (task, True)


@pytest.mark.parametrize(("name", "values"), [("y", J_SHAPED), ("strikes", EVEN)])
def test_an_unclear_target_is_asked_about(name, values):
    with refused("ambiguous_task", f"'{name}'.*'regression' or 'classification'"):
        outcome(name, values)
