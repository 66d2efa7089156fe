"""The `tune` spec."""

import json

import pytest

from app.errors import InvalidInputError
from tests.support.samples import recipe_for, scores, table_for, trained

TREE = {"type": "tree"}
TUNE = {"type": "tune", "estimator": TREE, "n_trials": 16}


def record(result):
    return json.loads(result.model.diagnostics.search)


@pytest.mark.parametrize("method", ["auto", "kfold", "none"])
def test_tune_improves_on_the_defaults_and_keeps_what_was_given(method):
    columns, new = (
        table_for("regression", noise=True),
        table_for("regression", 999, 1, True),
    )
    spec = TUNE | {"estimator": TREE | {"max_features": 0.75}}
    found = trained(columns, 2, spec=spec, validation={"method": method, "folds": 2})
    errors = [
        scores(r.model, new)[:, 0] - new["y"]
        for r in (found, trained(columns, spec=TREE))
    ]
    assert errors[0].std() < 0.85 * errors[1].std()
    assert found.summary.spec.max_features == 0.75
    assert (found.summary.metrics is None) == (method == "none")
    states = [trial["state"] for trial in record(found)["trials"]]
    assert len(states) == 16
    assert "pruned" in states


def test_tune_searches_the_users_space_at_any_depth():
    boosted = {"type": "adaboost", "n_estimators": 5}
    space = {
        "estimators.0.estimator.max_depth": {"low": 1, "high": 4},
        "estimators.0.learning_rate": {"low": 0.01, "high": 1, "log": True},
        "estimators.0.loss": {"choices": ["linear", "square"]},
        "estimators.1.hidden_layer_sizes": {"choices": [[2], [3, 3]]},
    }
    members = [boosted, {"type": "mlp", "max_iter": 2}]
    spec = TUNE | {
        "estimator": {"type": "voting", "estimators": members},
        "space": space,
    }
    found = trained(table_for("regression"), 2, spec=spec)
    tried = [trial["parameters"] for trial in record(found)["trials"]]
    depths = {values["estimators.0.estimator.max_depth"] for values in tried}
    assert {1, 2} < depths <= {1, 2, 3, 4}
    assert found.summary.spec.estimators[0].estimator.max_depth in depths
    assert found.summary.spec.estimators[1].hidden_layer_sizes in ([2], [3, 3])


@pytest.mark.parametrize(
    ("space", "cause"),
    [
        ({"max_dept": {"low": 1, "high": 8}}, "Did you mean 'max_depth'"),
        ({"estimator.max_depth": {"low": 1, "high": 8}}, "is no parameter"),
        ({"type": {"choices": ["linear"]}}, "is no parameter"),
        ({"max_depth": {"low": 0, "high": 8}}, "cannot be 0"),
        ({"max_depth": {"low": 1.5, "high": 8}}, "cannot be 1.5"),
        ({"splitter": {"choices": ["best", "worst"]}}, "cannot be 'worst'"),
        ({"max_features": {"low": 0.5, "high": 4}}, "cannot be 3.5"),
        ({"max_features": {"low": 2, "high": 50}}, "only 4 features"),
    ],
)
def test_a_wrong_space_is_refused_before_training(space, cause):
    with pytest.raises(InvalidInputError, match=cause):
        recipe_for(table_for("binary"), spec=TUNE | {"space": space})


def test_tune_without_a_budget_is_the_same_on_any_number_of_threads():
    specs = [trained(table_for("binary"), n, spec=TUNE).summary.spec for n in (1, 8)]
    assert specs[0] == specs[1]


def test_tune_fails_with_the_reason_if_every_trial_does():
    # Each value suits the spec alone, but together they are too much work.
    space = {p: {"choices": [2000]} for p in ("n_estimators", "estimator.n_estimators")}
    bags = {"type": "bagging", "estimator": {"type": "bagging"}}
    with pytest.raises(InvalidInputError, match=r"Every trial failed.*limit"):
        trained(table_for("binary"), spec=TUNE | {"estimator": bags, "space": space})
