"""Our learners and ensembles beside scikit-learn's."""

import numpy as np
import pytest
from sklearn import datasets, ensemble, linear_model, neighbors, neural_network, tree
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.support.samples import (
    fitted,
    outputs_for,
    sample_of,
)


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


@pytest.mark.slow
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
