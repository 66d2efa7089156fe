"""Real tables, as they are, under every type of spec."""

import io
import signal

import joblib
import numpy as np
import onnxruntime
import pandas as pd
import pytest

from benchmarks.data import predict, problems, upload
from benchmarks.harness import Server
from tests.support.machine import public_data, public_set

REGRESSIONS = ["california_housing", "diamonds", "ames"]
SETS = ["adult", "credit_g", "telco_churn", "flights", "letter", *REGRESSIONS]
TREE, FEW = {"type": "tree", "max_depth": 6}, {"n_estimators": 4}
FOREST = {"type": "random_forest", "n_estimators": 30, "min_samples_leaf": 5}
BOOSTER = {"type": "gradient_boosting", "n_estimators": 30, "learning_rate": 0.3}
SPECS = [
    TREE,
    {"type": "linear"},
    {"type": "mlp", "max_iter": 2, "hidden_layer_sizes": [16]},
    {"type": "knn"},
    {"type": "bagging", "max_features": 0.8} | FEW,
    {"type": "random_forest"} | FEW,
    {"type": "extra_trees"} | FEW,
    {"type": "adaboost"} | FEW,
    {"type": "gradient_boosting"} | FEW,
    {"type": "xgboost"} | FEW,
    {"type": "voting", "estimators": [TREE, {"type": "xgboost"} | FEW]},
    {"type": "stacking", "estimators": [TREE, {"type": "xgboost"} | FEW], "cv": 2},
]


def problem_named(name):
    return next(problems(public_data("sets"), [name]))


def test_every_type_trains_on_real_tables_and_predicts_after_a_restart():
    with Server(workers=1) as server:
        answers = []
        with server.client() as covey:
            for entry in map(public_set, SETS):
                dataset = covey.upload(entry["path"])
                assert dataset["rows"] == entry["rows"]
                rows, options = (
                    covey.rows(dataset, 20),
                    {"validation": {"method": "none"}},
                )
                # The largest table takes only some types, to keep the test short.
                for spec in SPECS[:: 3 if entry["rows"] > 100_000 else 1]:
                    model = covey.train(dataset, entry["target"], spec, **options)
                    assert (model["task"] == "regression") == (
                        entry["name"] in REGRESSIONS
                    )
                    answers.append((model, rows, covey.predict(model, rows)))
        server.environment["COVEY_WORKERS"] = "0"
        server.restart(signal.SIGKILL)
        with server.client() as covey:
            for model, rows, answer in answers:
                assert covey.predict(model, rows) == answer


@pytest.mark.parametrize(
    "spec", [FOREST | {"n_estimators": 70}, BOOSTER], ids=["oob", "split"]
)
@pytest.mark.parametrize("name", SETS)
def test_default_metrics_agree_with_a_test_split(covey, name, spec):
    problem = problem_named(name)
    problem.frame = problem.frame.sample(
        min(len(problem.frame), 30_000), random_state=0
    )
    train, test = problem.split()
    options = {"task": problem.task, "validation": {"infer": False}}  # as the split is
    model = covey.train(upload(covey, train), problem.target, spec, **options)
    reported = model["metrics"]["log_loss" if problem.classifies else "rmse"]
    error = (reported["high"] - reported["low"]) / 2 / 1.96
    error *= np.sqrt(1 + model["validation"]["rows"] / len(test))
    # Out-of-bag rows have a third of the trees, so they may look a little worse.
    gap = reported["value"] - problem.loss(covey, model, test)
    assert -3.5 * error < gap < 3.5 * error + 0.05 * reported["value"]


@pytest.mark.parametrize("name", [*REGRESSIONS, "telco_churn", "letter"])
def test_ninety_percent_intervals_cover_about_that(covey, name):
    problem, covered = problem_named(name), []
    for seed in range(5):
        train, test = problem.split(seed)
        spec = FOREST | {"n_estimators": 70} if name == "letter" else BOOSTER
        model = covey.train(
            upload(covey, train), problem.target, spec, task=problem.task
        )
        answer, truth = predict(covey, model, test, interval=0.9), test[problem.target]
        if problem.classifies:
            covered.append(
                np.mean(
                    list(map(list.__contains__, answer["sets"], truth, strict=True))
                )
            )
        else:
            covered.append(truth.between(answer["lower"], answer["upper"]).mean())
            assert np.std(np.subtract(answer["upper"], answer["lower"])) > 0
    assert 0.88 <= np.mean(covered) <= (1 if problem.classifies else 0.93)


@pytest.mark.parametrize("name", SETS)
def test_exports_agree_with_the_api(covey, name):
    problem = problem_named(name)
    train, test = (part[:3000].copy() for part in problem.split())
    net = {"type": "mlp", "max_iter": 3}
    spec = {"type": "stacking", "estimators": [FOREST, BOOSTER, net], "cv": 2}
    options = {"task": problem.task, "validation": {"method": "none"}}
    dataset = upload(covey, train)
    model = covey.train(dataset, problem.target, spec, **options)
    types = {column["name"]: column["type"] for column in dataset["columns"]}
    test, feeds = test[model["features"]], {}
    test = test.mask(np.random.default_rng(0).random(test.shape) < 0.05)
    for column in test:
        if types[column] == "category":
            test.loc[test.index[::50], column] = "never seen"
            feeds[column] = test[column].fillna("").to_numpy(object)
        elif types[column] == "datetime":
            since = pd.to_datetime(test[column], utc=True) - pd.Timestamp(0, tz="UTC")
            feeds[column] = (since / pd.Timedelta("1us")).to_numpy()
        else:
            feeds[column] = test[column].to_numpy(float)
    answer, url = predict(covey, model, test), f"/v1/models/{model['id']}/export"
    onnx = onnxruntime.InferenceSession(covey.get(url + "?format=onnx").content)
    estimator = joblib.load(io.BytesIO(covey.get(url).content))
    expected = answer["probabilities" if problem.classifies else "predictions"]
    scale = 1 if problem.classifies else train[problem.target].std()
    np.testing.assert_allclose(onnx.run(None, feeds)[-1], expected, 0, 1e-5 * scale)
    if "category" in map(types.get, test):
        with pytest.warns(UserWarning, match="never seen"):
            assert estimator.predict(test).tolist() == answer["predictions"]
    else:
        assert estimator.predict(test).tolist() == answer["predictions"]
