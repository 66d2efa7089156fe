"""Jobs that name only a table and a target, on rows that are not independent."""

import io

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score, roc_auc_score, root_mean_squared_error

from benchmarks.data import Problem, predict, upload
from benchmarks.dated_tables import Dated, hourly_demand
from benchmarks.forecasts import coverage, lightgbm_loss
from benchmarks.structure import purchases
from tests.support.machine import public_set
from tests.support.onnx_sessions import session_of
from tests.support.steps import problem

AUTO = {"type": "auto", "time_budget_s": 6}
FOREST, BOOSTER = {"type": "random_forest"}, {"type": "gradient_boosting"}
each_spec = pytest.mark.parametrize(
    "spec", [FOREST, BOOSTER, AUTO], ids=lambda spec: spec["type"]
)


def months():
    """Fourteen to learn from, and the next."""
    demand = hourly_demand(months=15, seed=1)
    return demand[: 14 * 730], demand[14 * 730 :]


def rmse(covey, model, rows):
    predictions = predict(covey, model, rows)["predictions"]
    return root_mean_squared_error(rows[model["target"]], predictions)


@each_spec
def test_a_forecast_is_scored_and_calibrated_forwards_in_time(covey, spec):
    past, future = months()
    model = covey.train(
        upload(covey, past.sample(frac=1, random_state=0)), "demand", spec
    )
    assert model["validation"]["inferred"] == [{"kind": "time", "column": "at"}]
    assert (model["validation"]["time"], model["trend"]) == ("at", "at")
    reported = model["metrics"]["rmse"]["value"]
    assert 1 / 1.25 < rmse(covey, model, future) / reported < 1.25
    assert model["shuffled_metrics"]["rmse"]["value"] < reported
    assert coverage(covey, model, future) >= 0.85
    assert not model["warnings"]


@pytest.mark.parametrize("spec", [BOOSTER, AUTO], ids=lambda spec: spec["type"])
def test_naming_the_time_costs_the_model_nothing(covey, spec):
    past, future = months()
    model = covey.train(upload(covey, past), "demand", spec, validation={"time": "at"})
    assert model["validation"]["method"] == "kfold"
    assert (model["validation"]["inferred"], model["shuffled_metrics"]) == ([], None)
    dated = Dated(Problem("demand", past, "demand", "regression"), "at", 30)
    assert rmse(covey, model, future) <= lightgbm_loss(dated, past, future)


@each_spec
def test_copies_of_rows_do_not_lift_a_score(covey, spec):
    entry = public_set("credit_g")
    loans = pd.read_csv(entry["path"])
    once, thrice = (
        covey.train(upload(covey, pd.concat([loans] * times)), entry["target"], spec)
        for times in (1, 3)
    )
    assert once["validation"]["inferred"] == []
    assert thrice["validation"]["inferred"] == [{"kind": "duplicates", "column": None}]
    honest = once["metrics"]["roc_auc"]
    assert honest["low"] < thrice["metrics"]["roc_auc"]["value"] < honest["high"]
    assert thrice["shuffled_metrics"]["roc_auc"]["value"] > honest["high"]


@each_spec
def test_both_new_and_known_customers_get_a_true_figure(covey, spec):
    rows = purchases(each=100)  # So many that the true figure has little noise.
    known, new = rows[3200:], purchases(customers=1000, each=2, seed=7)
    model = covey.train(upload(covey, rows[:3200]), "spend", spec)
    assert model["validation"]["inferred"] == [
        {"kind": "group", "column": "customer_id"}
    ]
    assert "customer_id" in model["features"]
    for figure, test in (("metrics", new), ("shuffled_metrics", known)):
        true = r2_score(test["spend"], predict(covey, model, test)["predictions"])
        r2 = model[figure]["r2"]
        assert r2["value"] == pytest.approx(true, abs=r2["high"] - r2["low"])
    assert model["metrics"]["r2"]["high"] < model["shuffled_metrics"]["r2"]["low"]


def test_a_label_that_belongs_to_the_patient_is_scored_on_new_ones(covey):
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.normal(size=(300, 3)), columns=["a", "b", "c"])
    people = people.assign(patient=np.arange(300), ill=rng.random(300) < 0.5)
    visits = people.loc[people.index.repeat(8)]
    visits = visits.assign(a=visits["a"] + rng.normal(0, 0.01, len(visits)))
    model = covey.train(
        upload(covey, visits[:1200]), "ill", FOREST, exclude=["patient"]
    )
    assert model["validation"]["group"] == "patient"
    scores = np.array(predict(covey, model, visits[1200:])["probabilities"])[:, 1]
    true, auc = roc_auc_score(visits["ill"][1200:], scores), model["metrics"]["roc_auc"]
    assert auc["value"] == pytest.approx(true, abs=auc["high"] - auc["low"])
    assert model["shuffled_metrics"]["roc_auc"]["value"] > 0.95


def test_an_id_is_never_a_quantity_in_any_format(covey):
    rows = purchases(customers=40)
    model = covey.train(upload(covey, rows), "spend", {"type": "linear"})
    ids = [1003, 1003.0, "1003", 1004, 7, 9_000_000, None]
    sent = pd.DataFrame({"customer_id": ids, "price": 0.0, "age": 0.0})
    answer = covey.predict(model, sent.to_dict("records"))
    same, as_float, as_text, other, low, high, gap = answer["predictions"]
    assert same == as_float == as_text != other
    assert low == high == gap
    assert [w["code"] for w in answer["warnings"]] == ["unseen_category"]
    path, csv = f"/v1/models/{model['id']}", {"Content-Type": "text/csv"}
    from_csv = covey.call(
        "POST", f"{path}/predict", content=sent.to_csv(index=False), headers=csv
    )
    assert from_csv["predictions"] == answer["predictions"]
    session = session_of(covey.get(f"{path}/export?format=onnx").content)
    [exported] = session.run(None, {n: np.array(sent[n].tolist(), float) for n in sent})
    assert exported == pytest.approx(answer["predictions"])


def test_quantities_names_the_ids_that_are_none(covey):
    rows = pd.DataFrame({"zip": np.arange(200) % 50, "y": np.arange(200) % 50 * 0.5})
    dataset = upload(covey, rows)
    model = covey.train(dataset, "y", {"type": "linear"}, quantities=["zip"])
    assert covey.predict(model, [{"zip": 100}])["predictions"][0] > 45
    body = {"dataset_id": dataset["id"], "target": "y", "quantities": ["zap"]}
    assert "'zip'" in problem(covey.post("/v1/jobs", json=body), 422, "unknown_column")


def falling_sales():
    rng = np.random.default_rng(0)
    price = rng.uniform(0, 10, 600)
    return pd.DataFrame({"price": price, "sales": rng.gamma(2, np.exp(2 - price))})


@pytest.mark.parametrize(
    ("fields", "low", "high"),
    [({}, 0, None), ({"bounds": {"high": 3}}, 0, 3), ({"bounds": {"low": 1}}, 1, None)],
)
def test_predictions_intervals_and_exports_keep_their_bounds(covey, fields, low, high):
    rows = falling_sales()
    dataset = upload(covey, rows)
    first = covey.train(dataset, "sales", {"type": "linear"}, **fields)
    model = covey.train(dataset, "sales", from_model=first["id"])
    assert first["bounds"] == model["bounds"] == {"low": low, "high": high}
    answer, path = (
        predict(covey, model, rows, interval=0.9),
        f"/v1/models/{model['id']}",
    )
    assert min(answer["predictions"]) == min(answer["lower"]) == low
    assert high is None or max(answer["predictions"]) == max(answer["upper"]) == high
    estimator = joblib.load(io.BytesIO(covey.get(f"{path}/export").content))
    assert estimator.predict(rows).tolist() == answer["predictions"]
    session = session_of(covey.get(f"{path}/export?format=onnx").content)
    [exported] = session.run(None, {"price": rows["price"].to_numpy()})
    assert exported == pytest.approx(answer["predictions"])
    body = {"dataset_id": dataset["id"]}
    job = covey.finish(covey.call("POST", f"{path}/batch-predictions", body))
    scored = covey.rows({"id": job["result"]["dataset_id"]}, 600)
    assert [row["prediction"] for row in scored] == answer["predictions"]


def test_a_null_bound_lets_predictions_go_negative(covey):
    dataset, linear = upload(covey, falling_sales()), {"type": "linear"}
    free = covey.train(dataset, "sales", linear, bounds={"low": None})
    assert covey.predict(free, [{"price": 10}])["predictions"][0] < 0
    bounded = covey.train(dataset, "sales", linear)
    assert bounded["metrics"]["rmse"]["value"] < free["metrics"]["rmse"]["value"]
