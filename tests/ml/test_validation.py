"""Metrics are honest: right in value, and never from rows that a fit has seen."""

import numpy as np
import pytest
from sklearn import metrics

from app.errors import InvalidInputError
from app.ml.learners import boosting
from app.ml.metrics.scoring import Scored, estimates, score
from app.ml.validation import out_of_fold
from app.tabular.inference import profiling
from tests.ml.samples import recipe_for, scores, table_for, trained

FOREST = {"type": "random_forest", "n_estimators": 80}
SMALL = {"type": "random_forest", "n_estimators": 15}
STOPPED = {"type": "gradient_boosting", "n_estimators": 20, "early_stopping_rounds": 3}
PLAIN_STACK = {"type": "stacking", "estimators": [FOREST, STOPPED], "cv": 3}
FLEXIBLE_STACK = PLAIN_STACK | {"final_estimator": SMALL, "passthrough": True}


@pytest.mark.parametrize("classes", [2, 4])
def test_class_metrics_are_scikit_learns(classes):
    rng = np.random.default_rng(classes)
    shares, weights = rng.dirichlet([1] * classes, 300).round(2) + 1e-3, rng.random(300)
    shares /= shares.sum(axis=1, keepdims=True)
    truth, chosen = rng.integers(classes, size=300), shares.argmax(axis=1)
    scored = Scored(truth * 1.0, shares, weights, 1 if classes == 2 else None)
    weighted, binary = {"sample_weight": weights}, classes == 2
    expected = {
        "accuracy": metrics.accuracy_score(truth, chosen, **weighted),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, chosen, **weighted),
        "f1": metrics.f1_score(
            truth, chosen, average="binary" if binary else "macro", **weighted
        ),
        "log_loss": metrics.log_loss(truth, shares, **weighted),
        "roc_auc": metrics.roc_auc_score(
            truth, shares[:, 1] if binary else shares, multi_class="ovr", **weighted
        ),
    }
    assert {name: score(name, scored) for name in expected} == pytest.approx(expected)


def test_number_metrics_are_scikit_learns():
    truth, guess, weights = np.random.default_rng(0).random((3, 200))
    scored, weighted = (
        Scored(truth, guess[:, None], weights),
        {"sample_weight": weights},
    )
    expected = {
        "rmse": metrics.root_mean_squared_error(truth, guess, **weighted),
        "mae": metrics.mean_absolute_error(truth, guess, **weighted),
        "r2": metrics.r2_score(truth, guess, **weighted),
    }
    assert {name: score(name, scored) for name in expected} == pytest.approx(expected)


def test_an_interval_is_as_wide_as_theory_says():
    right = np.arange(2000) % 5 > 0
    scored = Scored(right * 1.0, np.tile([0.1, 0.9], (2000, 1)), np.ones(2000))
    found = estimates(scored, 0)["accuracy"]
    width = 2 * 1.96 * np.sqrt(0.8 * 0.2 / 2000)
    assert found.high - found.low == pytest.approx(width, rel=0.15)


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
    leaky = trained(columns, spec=FOREST, exclude=["person"]).summary
    sound = trained(columns, spec=FOREST, validation={"group": "person"}).summary
    assert leaky.metrics.roc_auc.value > 0.95
    assert sound.metrics.roc_auc.low < 0.5


@pytest.mark.parametrize("roles", [["group"], ["time"], ["group", "time"]])
def test_group_and_time_hold_at_every_depth(roles, monkeypatch):
    pairs, fit_split, problem = [], out_of_fold._fit_split, boosting.Problem

    def record_split(spec, sample, share, split, context):
        if len(split.test):
            pairs.append((sample.at(split.train), sample.at(split.test)))
        return fit_split(spec, sample, share, split, context)

    def record_problem(sample, watched, seed):
        pairs.extend([(sample, watched)] if watched else [])
        return problem(sample, watched, seed)

    monkeypatch.setattr(out_of_fold, "_fit_split", record_split)
    monkeypatch.setattr(boosting, "Problem", record_problem)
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
            groups = train.table.groups
            assert not set(groups[train.rows]) & set(groups[test.rows])


@pytest.mark.parametrize(
    ("spec", "rows", "roles", "method"),
    [
        (FOREST, 100, {}, "oob"),
        (FOREST, 100, {"group": "kind"}, "kfold"),
        (SMALL, 100, {}, "kfold"),
        (SMALL | {"max_samples": 0.01}, 20_000, {}, "oob"),
        (STOPPED, 20_000, {}, "holdout"),
    ],
)
def test_auto_takes_the_cheapest_sound_method(spec, rows, roles, method):
    recipe = recipe_for(table_for("binary", rows), spec=spec, validation=roles)
    assert recipe.validation.method == method


def test_out_of_bag_is_refused_beside_a_time():
    with pytest.raises(InvalidInputError, match="cannot honour"):
        recipe_for(
            table_for("binary"), spec=FOREST, validation={"method": "oob", "time": "a"}
        )


def test_the_model_is_the_same_whatever_measures_it():
    columns = table_for("regression")
    found = [
        scores(trained(columns, spec=FOREST, validation={"method": m}).model, columns)
        for m in ("none", "oob", "kfold", "holdout")
    ]
    assert all((other == found[0]).all() for other in found)


def test_class_weights_reach_every_member_of_a_vote():
    columns = table_for("binary", noise=True)
    members = [
        SMALL | {"max_depth": 3},
        {"type": "linear"},
        {"type": "xgboost", "max_depth": 1},
    ]
    spec = {"type": "voting", "estimators": members}
    model = trained(columns, spec=spec, class_weight={"1": 9}).model
    batch = model.encoder.batch(model.evidence.rows.values)
    assert all(
        member.predict(batch)[:, 1].mean() > 0.75 for member in model.plan.members
    )


def test_a_tuned_threshold_makes_the_labels_and_helps_its_metric():
    columns = table_for("regression", 3000)
    columns["y"] = columns["y"] > 2.5
    usual, tuned = (
        trained(columns, spec={"type": "linear"}, threshold=threshold)
        for threshold in (None, "balanced_accuracy")
    )
    assert tuned.summary.threshold == tuned.model.threshold < 0.3
    shares = scores(tuned.model, columns)
    assert (
        tuned.model.decide(shares) == (shares[:, 1] >= tuned.model.threshold).tolist()
    )
    gain = [result.summary.metrics.balanced_accuracy for result in (usual, tuned)]
    assert gain[1].low > gain[0].high


def test_an_identifier_is_left_out_of_a_table_too_wide_to_count_it(monkeypatch):
    monkeypatch.setattr(profiling, "_KEPT_PER_TABLE", 0)
    for first in range(0, 80_000, 10_000):
        columns = table_for("binary", 1100) | {"id": np.arange(first, first + 1100)}
        assert "id" not in recipe_for(columns).features
