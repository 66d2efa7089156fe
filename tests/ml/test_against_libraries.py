"""Plans beside the libraries that trained them, and our learners beside a peer."""

import numpy as np
import pytest
from sklearn import datasets, ensemble, linear_model, neighbors, neural_network, tree
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from app.ml.context import Context
from app.ml.data.batch import NUMERIC
from app.ml.learners import booster_matrix
from app.ml.learners.booster_matrix import LONG_SAMPLE
from app.ml.learners.boosting import Boosting
from tests.ml.samples import CLASSES, fitted, mixed, outputs_for, resolved, sample_of


@pytest.mark.parametrize("task", CLASSES)
@pytest.mark.parametrize(
    "spec",
    [
        {"type": "gradient_boosting", "max_depth": 6},
        {"type": "gradient_boosting", "max_set_levels": 0, "splitter": "random"},
        {"type": "xgboost"},
        {"type": "xgboost", "max_set_levels": 0},
    ],
)
@pytest.mark.parametrize("long_sample", [500, 10_000])
def test_a_boosters_plan_predicts_what_its_library_does(
    spec, task, long_sample, monkeypatch
):
    monkeypatch.setattr(booster_matrix, "LONG_SAMPLE", long_sample)
    monkeypatch.setattr(booster_matrix, "_TYPICAL_ROWS", 100)
    whole, context = mixed(task, 1500), Context.local()
    sample, watched = whole.at(np.arange(1000)), whole.at(np.arange(1000, 1500))
    boosting = Boosting(resolved(spec, sample), sample, watched, context)
    library = {}
    for rounds in range(1, 41):
        boosting.add_round(context)
        library[rounds] = boosting.watched_outputs()
    scale = whole.targets.std() if task == "regression" else 1
    for rounds in (10, 40):
        found = boosting.plan(rounds).predict(watched.batch())
        np.testing.assert_allclose(found, library[rounds], rtol=0, atol=1e-5 * scale)


def problem(classes, seed, rows=500):
    if classes:
        x, y = datasets.make_classification(
            3 * rows, 10, n_informative=6, n_classes=classes, random_state=seed
        )
    else:
        x, y = datasets.make_friedman1(3 * rows, noise=1, random_state=seed)
    return x[:rows], y[:rows], x[rows:], y[rows:]


def library(module, stem, classes, **options):
    return getattr(module, stem + ("Classifier" if classes else "Regressor"))(**options)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("name", ["linear", "knn"])
def test_linear_models_and_neighbours_are_scikit_learns(name, classes):
    x, y, new, _ = problem(classes, 0)
    if name == "knn":
        peer = library(neighbors, "KNeighbors", classes)
    else:
        peer = linear_model.LogisticRegression() if classes else linear_model.Ridge()
    peer = make_pipeline(StandardScaler(), peer).fit(x, y)
    expected = peer.predict_proba(new) if classes else peer.predict(new)[:, None]
    sample = sample_of(x, y, classes)
    found = outputs_for(fitted({"type": name}, sample), sample, new)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5)


def peer_for(spec, classes, seed):
    options = dict(spec)
    kind = options.pop("type")
    if "estimator" in options:
        options["estimator"] = peer_for(options["estimator"], classes, seed)
    if kind == "stacking":
        members = [(m["type"], peer_for(m, classes, seed)) for m in spec["estimators"]]
        return library(ensemble, "Stacking", classes, estimators=members)
    module, stem = {
        "tree": (tree, "DecisionTree"),
        "bagging": (ensemble, "Bagging"),
        "random_forest": (ensemble, "RandomForest"),
        "extra_trees": (ensemble, "ExtraTrees"),
        "adaboost": (ensemble, "AdaBoost"),
        "gradient_boosting": (ensemble, "GradientBoosting"),
        "mlp": (neural_network, "MLP"),
    }[kind]
    peer = library(module, stem, classes, random_state=seed, **options)
    return make_pipeline(StandardScaler(), peer) if kind == "mlp" else peer


SHALLOW = {"type": "tree", "max_depth": 3}


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize(
    "spec",
    [
        {"type": "tree", "min_samples_leaf": 5},
        {
            "type": "bagging",
            "max_samples": 0.5,
            "max_features": 0.8,
            "n_estimators": 20,
        },
        {"type": "random_forest", "n_estimators": 30},
        {"type": "extra_trees", "n_estimators": 30},
        {"type": "adaboost", "estimator": SHALLOW, "n_estimators": 20},
        {"type": "gradient_boosting", "n_estimators": 20},
        {"type": "mlp", "max_iter": 40, "learning_rate_init": 0.02},
        {
            "type": "stacking",
            "estimators": [SHALLOW, {"type": "extra_trees", "n_estimators": 10}],
        },
    ],
    ids=lambda spec: spec["type"],
)
def test_errors_are_within_noise_of_scikit_learns(spec, classes):
    ours, theirs = [], []
    for seed in range(5):
        x, y, new, truth = problem(classes, seed)
        sample = sample_of(x, y, classes)
        found = outputs_for(fitted(spec, sample, seed), sample, new)
        peer = peer_for(spec, classes, seed).fit(x, y).predict(new)
        if classes:
            ours.append(np.mean(found.argmax(axis=1) != truth))
            theirs.append(np.mean(peer != truth))
        else:
            ours.append(np.std(found[:, 0] - truth) / truth.std())
            theirs.append(np.std(peer - truth) / truth.std())
    gaps = np.subtract(ours, theirs)
    assert gaps.mean() < 0.005 + 2.5 * gaps.std(ddof=1) / np.sqrt(len(gaps))
    assert gaps.mean() < 0.025


def test_adaboosts_probabilities_are_far_from_uniform():
    x, y = datasets.load_digits(return_X_y=True)
    sample = sample_of(x[::2], y[::2], 10)
    plan = fitted({"type": "adaboost", "estimator": SHALLOW}, sample)
    assert log_loss(y[1::2], outputs_for(plan, sample, x[1::2])) < np.log(10) / 4


@pytest.mark.parametrize("name", ["xgboost", "gradient_boosting"])
def test_a_booster_parts_levels_that_no_threshold_could(name):
    rng = np.random.default_rng(0)
    levels, chosen = rng.integers(70, size=20_000), rng.random(70) < 0.3
    sample = sample_of(levels[:, None], chosen[levels], 2, [70])
    plan = fitted({"type": name, "n_estimators": 1, "max_depth": 1}, sample)
    shares = outputs_for(plan, sample, np.arange(70)[:, None])[:, 1]
    assert ((shares > shares.mean()) == chosen).all()


@pytest.mark.parametrize("name", ["xgboost", "gradient_boosting"])
def test_a_booster_finds_a_rare_value_in_a_long_table(name):
    values = np.zeros((120_000, 2))
    values[:, 0], values[1:4, 1] = np.arange(120_000) % 7, 1
    sample = sample_of(values, 100 * values[:, 1], 0)
    plan = fitted({"type": name, "n_estimators": 30, "learning_rate": 0.3}, sample)
    assert outputs_for(plan, sample, [[1, 0], [1, 1]])[:, 0] == pytest.approx(
        [0, 100], abs=1
    )


@pytest.mark.parametrize("name", ["xgboost", "gradient_boosting"])
@pytest.mark.parametrize("rows", [LONG_SAMPLE - 1, LONG_SAMPLE])
@pytest.mark.parametrize("effect", [10, -10])
def test_a_rare_level_is_learnt_and_an_unknown_one_follows_the_crowd(
    name, rows, effect
):
    rng = np.random.default_rng(0)
    x, levels = rng.normal(size=rows), rng.integers(2, size=rows)
    levels[1:600:10] = 2
    targets = x + effect * (levels == 2) + rng.normal(scale=0.1, size=rows)
    sample = sample_of(np.column_stack([x, levels]), targets, 0, [NUMERIC, 3])
    plan = fitted({"type": name, "learning_rate": 0.3}, sample)
    found = outputs_for(plan, sample, [[0, level] for level in (0, 2, -1, np.nan)])
    assert found[:, 0] == pytest.approx([0, effect, 0, 0], abs=1)
