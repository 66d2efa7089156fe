"""Scores never come from rows that a fit has seen, at any depth."""

import numpy as np
import pytest

from app.ml import fitting
from app.ml.validation import out_of_fold
from tests.support.samples import scores, table_for, trained

FOREST = {"type": "random_forest", "n_estimators": 80}
SMALL = {"type": "random_forest", "n_estimators": 15}
STOPPED = {"type": "gradient_boosting", "n_estimators": 20, "early_stopping_rounds": 3}
PLAIN_STACK = {"type": "stacking", "estimators": [FOREST, STOPPED], "cv": 3}
FLEXIBLE_STACK = PLAIN_STACK | {"final_estimator": SMALL, "passthrough": True}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "method"),
    [
        (FOREST, "oob"),
        (FOREST, "kfold"),
        (STOPPED, "holdout"),
        ({"type": "adaboost"}, "kfold"),
        (PLAIN_STACK, "kfold"),
        (FLEXIBLE_STACK, "kfold"),
        (FLEXIBLE_STACK, "holdout"),
    ],
)
def test_a_target_of_noise_scores_no_better_than_chance(spec, method):
    columns = table_for("binary", 4000, noise=True)
    columns["code"] = [
        f"c{n}" for n in np.random.default_rng(1).integers(2000, size=4000)
    ]
    features = [name for name in columns if name != "y"]
    result = trained(
        columns, 2, spec=spec, features=features, validation={"method": method}
    )
    area = result.summary.metrics.roc_auc
    assert area.value - 0.5 < area.high - area.low  # Four standard errors.


def test_rows_of_one_group_cannot_vouch_for_each_other():
    columns = {
        k: np.repeat(v, 6) for k, v in table_for("binary", 150, noise=True).items()
    }
    columns["person"] = np.repeat(np.arange(150), 6)
    independent = {"exclude": ["person"], "validation": {"infer": False}}
    leaky = trained(columns, spec=FOREST, **independent).summary
    sound = trained(columns, spec=FOREST, validation={"group": "person"}).summary
    assert leaky.metrics.roc_auc.value > 0.95
    assert sound.metrics.roc_auc.low < 0.5


@pytest.mark.slow
@pytest.mark.parametrize("roles", [["group"], ["time"], ["group", "time"]])
def test_group_and_time_hold_at_every_depth(roles, monkeypatch):
    pairs, fit_split, best_steps = [], out_of_fold._fit_split, fitting.best_steps

    def record_split(fit, spec, sample, share, split, context):
        if len(split.test):
            pairs.append((sample.at(split.train), sample.at(split.test)))
        return fit_split(fit, spec, sample, share, split, context)

    def record_stopping(learner, validation, rule):
        pairs.append((learner.sample, validation))
        return best_steps(learner, validation, rule)

    monkeypatch.setattr(out_of_fold, "_fit_split", record_split)
    monkeypatch.setattr(fitting, "best_steps", record_stopping)
    rng, columns = np.random.default_rng(0), table_for("regression", 900)
    columns |= {role: rng.integers(200, size=900) for role in roles}
    inner = {"type": "stacking", "estimators": [STOPPED, SMALL], "cv": 2}
    spec = {
        "type": "stacking",
        "estimators": [inner],
        "final_estimator": STOPPED,
        "cv": 2,
    }
    trained(
        columns, spec=spec, validation={"folds": 2} | {role: role for role in roles}
    )
    assert len(pairs) > 50
    for train, test in pairs:
        if "time" in roles:
            assert train.times.max() < test.times.min()
        if "group" in roles:
            groups = (set(side.table.groups[side.rows]) for side in (train, test))
            assert not set.intersection(*groups)


def test_the_model_is_the_same_whatever_measures_it():
    columns = table_for("regression")
    found = [
        scores(trained(columns, spec=FOREST, validation={"method": m}).model, columns)
        for m in ("none", "oob", "kfold", "holdout")
    ]
    assert all((other == found[0]).all() for other in found)


TREE = {"type": "tree"}


def test_a_class_that_was_never_held_out_is_named():
    columns = table_for("binary") | {
        "when": np.arange(600),
        "y": [2] * 9 + [0, 1, 1] * 197,
    }
    found = trained(columns, spec=TREE, validation={"time": "when"}).summary
    assert [w.message[-4:] for w in found.warnings if w.code == "unscored_class"] == [
        "'2'."
    ]
