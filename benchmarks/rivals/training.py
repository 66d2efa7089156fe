"""Fits a peer for each request on stdin, and answers with its time, loss and size."""

import json
import os
import sys
import tempfile
import time
import warnings
from pathlib import Path

import joblib
import numpy as np
import sklearnex.ensemble
import xgboost
from sklearn import ensemble, linear_model, neighbors, neural_network, tree
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

warnings.simplefilter("ignore")
CORES = len(os.sched_getaffinity(0))


def estimator(spec, library, classifies):
    """The peer's model for one of Covey's specs, with the same parameters."""
    options = dict(spec)
    kind = options.pop("type")

    def make(module, stem, *arguments, **more):
        suffix = "Classifier" if classifies else "Regressor"
        return getattr(module, stem + suffix)(*arguments, **options, **more)

    def member(spec):
        return estimator(spec, library, classifies)

    parallel = {"n_jobs": CORES, "random_state": 0}
    forests = sklearnex.ensemble if library == "scikit-learn-intelex" else ensemble
    match kind:
        case "tree":
            return make(tree, "DecisionTree", random_state=0)
        case "random_forest":
            return make(forests, "RandomForest", **parallel)
        case "extra_trees":
            return make(forests, "ExtraTrees", **parallel)
        case "bagging":
            return make(
                ensemble, "Bagging", member(options.pop("estimator")), **parallel
            )
        case "adaboost":
            base = member(options.pop("estimator"))
            return make(ensemble, "AdaBoost", base, random_state=0)
        case "stacking":
            members = [(m["type"], member(m)) for m in options.pop("estimators")]
            return make(ensemble, "Stacking", members)
        case "xgboost":
            return make(xgboost, "XGB", **parallel)
        case "gradient_boosting":
            options["max_iter"] = options.pop("n_estimators")
            return make(ensemble, "HistGradientBoosting", early_stopping=False)
        case "linear":
            model = (
                linear_model.LogisticRegression if classifies else linear_model.Ridge
            )
            return make_pipeline(StandardScaler(), model())
        case "mlp":
            net = make(neural_network, "MLP", random_state=0)
            return make_pipeline(StandardScaler(), net)
        case "knn":
            return make_pipeline(StandardScaler(), make(neighbors, "KNeighbors"))


def measure(spec, library, classifies, matrices, folds):
    x, y, test_x, test_y = (np.load(matrices)[f"arr_{i}"] for i in range(4))
    y = y.astype(int) if classifies else y
    model = estimator(spec, library, classifies)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.joblib"
        started = time.perf_counter()
        if folds:
            cross_val_predict(model, x, y, cv=folds)
        joblib.dump(model.fit(x, y), path)
        seconds, size = time.perf_counter() - started, path.stat().st_size
    if classifies:
        is_true = test_y[:, None] == model.classes_
        given = (model.predict_proba(test_x) * is_true).sum(axis=1)
        loss = -np.log(given.clip(1e-15)).mean()
    else:
        loss = np.sqrt(np.mean((model.predict(test_x) - test_y) ** 2))
    return {"seconds": seconds, "loss": float(loss), "bytes": size}


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(measure(**json.loads(line))), flush=True)
