"""What a job may say about its objective, and what a retraining job inherits of it."""

import numpy as np
import pytest

from app.ml.recipe.options import TrainingOptions
from tests.support.policies import LEVELS, policies
from tests.support.refusals import refused
from tests.support.samples import recipe_for

BOOSTER = {"type": "gradient_boosting"}
QUANTILES = {"objective": "quantile", "quantiles": LEVELS}
EXPOSED = {"objective": "poisson", "exposure": "years"}
COLUMNS, _ = policies("poisson", 60, exposed=True)
COLUMNS |= {"gappy": [None, *range(59)], "signed": np.arange(60.0) - 1}


def voting(*members, **more):
    return {"type": "voting", "estimators": list(members), **more}


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ({"objective": "gamma"}, "invalid_target", "above 0, and one is 0"),
        ({"objective": "poisson", "target": "age"}, "invalid_target", "0 or more"),
        ({"spec": BOOSTER | {"loss": "gamma"}}, "invalid_target", "above 0"),
        ({"objective": "poisson", "target": "region"}, "invalid_option", "holds text"),
        (EXPOSED | {"task": "classification"}, "invalid_option", "for regression"),
        ({"objective": "quantile"}, "invalid_option", "needs 'quantiles'"),
        (QUANTILES | {"quantiles": [0.5, 0.5]}, "invalid_option", "twice"),
        ({"quantiles": LEVELS}, "invalid_option", "'objective' 'quantile'"),
        (EXPOSED | {"tweedie_power": 1.2}, "invalid_option", "'tweedie'"),
        (QUANTILES | {"exposure": "years"}, "invalid_option", "'gamma' or 'tweedie'"),
        ({"metric": "deviance"}, "invalid_metric", "'poisson'"),
        (EXPOSED | {"metric": "pinball"}, "invalid_metric", "'quantile'"),
        (EXPOSED | {"exposure": "gappy"}, "invalid_column", "1 gaps"),
        (EXPOSED | {"exposure": "signed"}, "invalid_column", "down to -1"),
        (EXPOSED | {"features": ["years"]}, "invalid_column", "is the exposure"),
        (
            EXPOSED | {"spec": {"type": "adaboost"}},
            "invalid_spec",
            "'adaboost' at spec",
        ),
        (
            QUANTILES | {"spec": voting(BOOSTER, {"type": "bagging"})},
            "invalid_spec",
            "'tree' at spec.estimators.1.estimator",
        ),
        (
            {"objective": "absolute_error", "spec": {"type": "knn"}},
            "invalid_spec",
            "Use 'gradient_boosting'",
        ),
        (
            QUANTILES | {"spec": voting(BOOSTER, voting="hard")},
            "invalid_spec",
            "'soft'",
        ),
        (
            EXPOSED | {"spec": voting(BOOSTER | {"loss": "squared_error"})},
            "invalid_spec",
            "at spec.estimators.0",
        ),
        (QUANTILES | {"spec": BOOSTER | {"quantile": 0.9}}, "invalid_spec", "0.1, 0.5"),
    ],
)
def test_what_cannot_be_fitted_is_refused(options, code, words):
    with refused(code, words):
        recipe_for(COLUMNS, **{"spec": BOOSTER} | options)


def test_an_objective_settles_the_task_metric_and_loss():
    columns = COLUMNS | {"y": np.arange(60) % 2, "years": np.arange(60) / 7}
    recipe = recipe_for(columns, spec=BOOSTER, **EXPOSED)
    assert (recipe.task, recipe.metric) == ("regression", "deviance")
    assert recipe.spec.loss == "poisson"
    assert "years" not in recipe.features
    assert "zero_exposure" in [warning.code for warning in recipe.warnings]


def retrained(stored, **request):
    pinned = {"target": "y", "task": "regression", "features": ["age", "power"]}
    before = TrainingOptions.model_validate(pinned | stored)
    return before.overlaid(TrainingOptions.model_validate(request))


STORED = EXPOSED | {"spec": BOOSTER | {"loss": "poisson"}, "metric": "deviance"}


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ({}, ("poisson", "years", "poisson", "deviance")),
        ({"objective": "gamma"}, ("gamma", "years", None, "deviance")),
        (QUANTILES, ("quantile", None, None, None)),
        ({"objective": None}, (None, None, None, None)),
        ({"target": "signed"}, (None, None, None, None)),
        ({"task": "classification"}, (None, None, None, None)),
    ],
)
def test_retraining_keeps_what_the_request_does_not_contradict(asked, expected):
    found = retrained(STORED, **asked)
    assert (found.objective, found.exposure, found.spec.loss, found.metric) == expected


def test_a_classifier_is_retrained_for_counts_with_a_feature_as_exposure():
    stored = {"task": "classification", "spec": BOOSTER | {"loss": "log_loss"}}
    found = retrained(stored | {"threshold": 0.3}, objective="poisson", exposure="age")
    assert (found.task, found.threshold, found.spec.loss) == ("regression", None, None)
    assert found.features == ["power"]


def test_a_new_objective_leaves_a_loss_that_was_chosen():
    stored = {"spec": BOOSTER | {"loss": "absolute_error"}}
    assert retrained(stored, objective="poisson").spec.loss == "absolute_error"
