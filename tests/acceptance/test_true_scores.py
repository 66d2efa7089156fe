"""Inputs on which reported scores or predictions easily go wrong, through HTTP."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score, roc_auc_score

from benchmarks.data import predict, upload
from tests.support.machine import public_set

AUTO = {"type": "auto", "time_budget_s": 3}
FOREST, BOOSTER = {"type": "random_forest"}, {"type": "gradient_boosting"}
each_spec = pytest.mark.parametrize(
    "spec", [FOREST, BOOSTER, AUTO], ids=lambda spec: spec["type"]
)


def assert_holds(reported, true):
    assert reported["value"] == pytest.approx(
        true, abs=reported["high"] - reported["low"]
    )


@each_spec
def test_a_score_with_postcodes_holds_on_new_rows_and_under_other_names(covey, spec):
    entry = public_set("california_housing")
    homes = pd.read_csv(entry["path"]).sample(frac=1, random_state=0)
    latitude, longitude = (
        (homes[name] * 100).round().astype(int).astype(str)
        for name in ("latitude", "longitude")
    )
    target = entry["target"]
    homes = homes[["housing_median_age", target]].assign(
        code="P" + latitude + longitude
    )
    train, test = homes[:4000], homes[4000:]
    hashed = train.assign(
        code="h" + pd.util.hash_pandas_object(train["code"], False).astype(str)
    )
    model, renamed = (
        covey.train(
            upload(covey, rows), target, spec, features=["housing_median_age", "code"]
        )
        for rows in (train, hashed)
    )
    true = r2_score(test[target], predict(covey, model, test)["predictions"])
    assert_holds(model["metrics"]["r2"], true)
    if spec is not AUTO:  # What that tries depends on the clock.
        assert renamed["metrics"] == model["metrics"]


@each_spec
def test_a_score_on_messages_that_nearly_all_differ_holds_on_new_ones(covey, spec):
    rng = np.random.default_rng(0)
    spam = rng.random(12_000) < 0.3
    openings = np.where(spam ^ (rng.random(12_000) < 0.05), "Win prize", "Meet at gate")
    texts = openings + " " + rng.integers(18_000, size=12_000).astype(str)
    messages = pd.DataFrame({"text": texts, "spam": spam})
    train, test = messages[:4000], messages[4000:]
    assert 0.93 < train["text"].nunique() / 4000 < 0.95
    model = covey.train(upload(covey, train), "spam", spec)
    scores = np.array(predict(covey, model, test)["probabilities"])[:, 1]
    assert_holds(model["metrics"]["roc_auc"], roc_auc_score(test["spam"], scores))


@pytest.mark.parametrize(
    "spec", [BOOSTER, {"type": "xgboost"}, AUTO], ids=lambda s: s["type"]
)
def test_an_unseen_level_is_not_scored_as_the_commonest(covey, spec):
    rng = np.random.default_rng(0)
    level = np.where(rng.random(6000) < 0.05, 0, rng.integers(1, 300, 6000))
    rows = pd.DataFrame({"shop": "s" + level.astype(str), "y": 100.0 * (level == 0)})
    model = covey.train(upload(covey, rows), "y", spec, task="regression")
    answer = covey.predict(
        model, [{"shop": shop} for shop in ("s0", "s7", "new", None)]
    )
    assert answer["predictions"] == pytest.approx([100, 0, 0, 0], abs=2)


def labelled(rows, seed):
    x, noise = np.random.default_rng(seed).normal(size=(2, rows))
    return pd.DataFrame({"x": x, "y": np.where(x + 0.35 * noise > 0, "yes", "no")})


def test_one_row_of_an_unknown_class_counts_as_one_row(covey):
    model = covey.train(upload(covey, labelled(2000, 0)), "y", BOOSTER)
    clean, results = labelled(5000, 1), []
    for rows in (clean, clean.assign(y=["maybe", *clean["y"][1:]])):
        body = {"type": "evaluation", "dataset_id": upload(covey, rows)["id"]}
        job = covey.call("POST", f"/v1/models/{model['id']}/analyses", body)
        results.append(covey.finish(job)["result"])
    for name, estimate in results[0]["metrics"].items():
        moved = results[1]["metrics"][name]["value"] - estimate["value"]
        assert abs(moved) < (10 if name == "log_loss" else 2) / 5000
    assert [warning["code"] for warning in results[1]["warnings"]] == ["unknown_class"]


@pytest.mark.parametrize("rows", [2000, 15_000])
def test_a_weighted_report_agrees_with_the_metrics(covey, rows):
    table = labelled(rows, 0)
    table["w"] = np.where(table["x"].abs() < 0.3, 20.0, 1.0)  # the hard rows
    model = covey.train(upload(covey, table), "y", FOREST, weight="w")
    report = covey.call("GET", f"/v1/models/{model['id']}/report")
    counts, metrics = np.array(report["confusion_matrix"]["counts"]), model["metrics"]
    assert report["out_of_sample_rows"] == model["validation"]["rows"] == rows
    assert counts.trace() / counts.sum() == pytest.approx(metrics["accuracy"]["value"])
    assert report["roc"][0]["auc"] == pytest.approx(metrics["roc_auc"]["value"])


@pytest.mark.parametrize(
    "spec", [{"type": "adaboost"}, FOREST], ids=lambda s: s["type"]
)
def test_huge_and_tiny_targets_give_the_same_model_scaled(covey, spec):
    x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    rows, found = pd.DataFrame({"x": x, "y": x + 0.1 * noise}), []
    for factor in (1, 1e200, 1e-200):
        model = covey.train(upload(covey, rows.assign(y=rows["y"] * factor)), "y", spec)
        answer = predict(covey, model, rows[:50], interval=0.9)
        found.append(
            [model["metrics"]["r2"]["value"], *np.divide(answer["predictions"], factor)]
        )
        assert np.isfinite(answer["upper"]).all()
        covey.call("GET", f"/v1/models/{model['id']}/report")
    np.testing.assert_allclose(found[1:], [found[0]] * 2, atol=1e-6)


@pytest.mark.parametrize(
    "kind", ["partial_dependence", "permutation_importance", "bias_variance"]
)
def test_an_analysis_of_the_largest_targets_leaves_its_job_readable(covey, kind):
    x = np.random.default_rng(0).normal(size=600)
    dataset = upload(covey, pd.DataFrame({"x": x, "y": (x + 3) * 1e305}))
    model = covey.train(dataset, "y", {"type": "tree"})
    job = covey.call("POST", f"/v1/models/{model['id']}/analyses", {"type": kind})
    error = covey.wait(job)["error"]
    assert (error and error["code"]) == ("invalid_target" if "bias" in kind else None)
    assert len(covey.call("GET", "/v1/jobs")["items"]) == 2


def test_a_target_in_equal_steps_is_fitted(covey):
    rows = pd.DataFrame({"x": np.arange(1200), "y": np.repeat([1.5, 2.5, 3.5], 400)})
    model = covey.train(upload(covey, rows), "y", BOOSTER)
    found = covey.predict(model, [{"x": x} for x in (200, 600, 1000)])["predictions"]
    assert found == pytest.approx([1.5, 2.5, 3.5], abs=1e-3)


@pytest.mark.parametrize("name", ["xgboost", "gradient_boosting"])
def test_a_booster_that_diverges_names_its_learning_rate(covey, name):
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    dataset = upload(covey, pd.DataFrame({"x": x, "y": x + noise}))
    job = covey.wait(covey.submit(dataset, "y", {"type": name, "learning_rate": 100}))
    assert job["error"]["code"] == "diverged"
    assert "'learning_rate'" in job["error"]["message"]
