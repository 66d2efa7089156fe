"""Objectives, exposure and quantiles, through HTTP and in exports."""

import io

import joblib
import numpy as np
import pandas as pd
import pytest

from app.errors import InvalidInputError
from benchmarks.data import predict, upload
from tests.support.onnx_sessions import session_of
from tests.support.policies import policies

BOOSTER = {"type": "gradient_boosting", "n_estimators": 40, "max_depth": 5}
XGBOOST = {"type": "xgboost", "n_estimators": 20}
MIXED = {
    "type": "voting",
    "estimators": [
        XGBOOST,
        {"type": "bagging", "estimator": BOOSTER, "n_estimators": 2},
    ],
}
EXPOSED = {"objective": "poisson", "exposure": "years"}
# So close together that separate fits would cross.
QUANTILES = {"objective": "quantile", "quantiles": [0.9, 0.4, 0.45, 0.42]}
ROW = {"age": 0.3, "power": -0.2, "region": "r1", "years": 1.0}


def frame(objective, rows=800, seed=0):
    return pd.DataFrame(policies(objective, rows, seed, exposed=True)[0])


def export(covey, model, kind):
    route = f"/v1/models/{model['id']}/export?format={kind}"
    return covey.get(route).raise_for_status().content


def by_onnx(covey, model, rows):
    session = session_of(export(covey, model, "onnx"))
    feeds = {each.name: rows[each.name].to_numpy() for each in session.get_inputs()}
    names = [each.name for each in session.get_outputs()]
    return dict(zip(names, session.run(None, feeds), strict=True))


def run(covey, model, route, body):
    return covey.wait(covey.call("POST", f"/v1/models/{model['id']}/{route}", body))


def by_batch(covey, model, rows):
    job = run(
        covey, model, "batch-predictions", {"dataset_id": upload(covey, rows)["id"]}
    )
    file = covey.get(f"/v1/datasets/{job['result']['dataset_id']}/download")
    return pd.read_csv(io.StringIO(file.text))


@pytest.mark.parametrize(
    "fields",
    [
        EXPOSED,
        {"objective": "tweedie", "tweedie_power": 1.3, "exposure": "years"},
        {"objective": "gamma"},
        {"objective": "absolute_error"},
        QUANTILES,
    ],
    ids=lambda fields: fields["objective"],
)
def test_monotone_holds_under_every_objective_and_in_onnx(covey, fields):
    rows = frame("gamma")
    rows.loc[::7, "power"] = np.nan
    model = covey.train(upload(covey, rows), "y", MIXED, monotone={"age": 1}, **fields)
    grid = rows.loc[rows.index[:30].repeat(50)].assign(
        age=np.tile(np.linspace(-1.2, 1.2, 50), 30)
    )
    answer, exported = predict(covey, model, grid), by_onnx(covey, model, grid)
    for found in (
        answer.get("quantile_values", answer["predictions"]),
        exported.get("quantile_values", exported["prediction"]),
    ):
        steps = np.diff(np.reshape(found, (30, 50, -1)), axis=1)
        assert steps.min() >= -1e-9
        assert steps.sum(axis=1).mean() > 0.3


def test_quantiles_never_cross_and_are_the_same_by_every_route(covey):
    model = covey.train(upload(covey, frame("gamma")), "y", MIXED, **QUANTILES)
    levels, rows = sorted(QUANTILES["quantiles"]), frame("gamma", 200, seed=1)
    assert (model["objective"], model["quantiles"]) == ("quantile", levels)
    assert model["metrics"]["pinball"]["value"] > 0
    assert model["metrics"]["deviance"]["value"] is None
    answer = predict(covey, model, rows, interval=0.8)
    values = np.array(answer["quantile_values"])
    assert answer["quantiles"] == levels
    assert (np.diff(values) >= 0).all()
    assert answer["predictions"] == values[:, 2].tolist()
    assert 0.65 < rows["y"].between(answer["lower"], answer["upper"]).mean() < 0.92

    route, records = f"/v1/models/{model['id']}", rows.to_dict("records")
    text = covey.post(
        f"{route}/predict", json={"rows": records}, headers={"Accept": "text/csv"}
    ).text
    names = [f"quantile_{level}" for level in levels]
    estimator = joblib.load(io.BytesIO(export(covey, model, "joblib")))
    inputs = [
        {
            "name": name,
            "datatype": "BYTES" if name == "region" else "FP64",
            "shape": [200],
            "data": rows[name].tolist(),
        }
        for name in model["features"]
    ]
    infer = f"/v2/models/{model['name']}/versions/{model['version']}/infer"
    central, tensor = covey.call("POST", infer, {"inputs": inputs})["outputs"]
    assert central["data"] == answer["predictions"]
    invoked = covey.call("POST", f"{route}/invocations", {"dataframe_records": records})
    for found in (
        pd.read_csv(io.StringIO(text))[names],
        by_batch(covey, model, rows)[names],
        estimator.predict_quantiles(rows),
        by_onnx(covey, model, rows)["quantile_values"],
        np.reshape(tensor["data"], tensor["shape"]),
        invoked["quantile_values"],
    ):
        np.testing.assert_allclose(found, values, rtol=1e-9, atol=1e-12)


def test_exposure_multiplies_by_every_route_and_must_be_sent(covey):
    rows = frame("poisson")
    rows.loc[:9, ["years", "y"]] = 0, 1000
    model = covey.train(upload(covey, rows), "y", BOOSTER, **EXPOSED)
    assert (model["exposure"], model["features"]) == (
        "years",
        ["age", "power", "region"],
    )
    assert "zero_exposure" in [warning["code"] for warning in model["warnings"]]
    assert sum(predict(covey, model, rows)["predictions"]) == pytest.approx(
        rows["y"][10:].sum()
    )
    new = pd.DataFrame([ROW | {"years": years} for years in (1.0, 2.5, 0.0)])
    answer = predict(covey, model, new, interval=0.9)
    expected = answer["predictions"][0] * new["years"]
    assert (answer["lower"][2], answer["upper"][2]) == (0, 0)
    estimator = joblib.load(io.BytesIO(export(covey, model, "joblib")))
    route = f"/v1/models/{model['id']}"
    invoked = covey.call(
        "POST", f"{route}/invocations", {"inputs": new.to_numpy().tolist()}
    )
    for found in (
        answer["predictions"],
        by_batch(covey, model, new)["prediction"],
        estimator.predict(new),
        by_onnx(covey, model, new)["prediction"],
        invoked["predictions"],
    ):
        np.testing.assert_allclose(found, expected, rtol=1e-9)

    for wrong in (None, -1.0):
        records = [ROW, ROW | {"years": wrong}]
        for action in ("predict", "explain"):
            response = covey.post(f"{route}/{action}", json={"rows": records})
            assert response.status_code == 422
            assert "'years'" in response.json()["detail"]
            assert "row 1" in response.json()["detail"]
        bad = pd.DataFrame(records)
        job = run(
            covey, model, "batch-predictions", {"dataset_id": upload(covey, bad)["id"]}
        )
        assert job["error"]["code"] == "invalid_exposure"
        assert np.isnan(by_onnx(covey, model, bad)["prediction"]).tolist() == [
            False,
            True,
        ]
        with pytest.raises(InvalidInputError, match="row 1"):
            estimator.predict(bad)
    lacking = {"dataset_id": upload(covey, rows.drop(columns="years"))["id"]}
    assert covey.post(f"{route}/batch-predictions", json=lacking).status_code == 422


@pytest.mark.parametrize(
    ("fields", "metric"),
    [(EXPOSED, "deviance"), (QUANTILES, "pinball")],
    ids=["poisson", "quantile"],
)
def test_such_a_model_is_analysed_explained_and_retrained(covey, fields, metric):
    dataset, later = (upload(covey, frame("poisson", seed=seed)) for seed in (0, 1))
    model = covey.train(dataset, "y", BOOSTER | {"max_depth": 2}, **fields)
    plain = covey.train(dataset, "y", BOOSTER, task="regression")

    def analysed(kind, **more):
        job = run(covey, model, "analyses", {"type": kind, **more})
        assert job["error"] is None
        return job["result"]

    found = analysed("evaluation", dataset_id=later["id"], against=plain["id"])
    measured = model["metrics"][metric]["value"]
    assert found["metrics"][metric]["value"] == pytest.approx(measured, rel=0.2)
    assert found["comparison"]["differences"][metric]["value"] is None
    for rows in (dataset, later):
        found = analysed("permutation_importance", dataset_id=rows["id"])
        assert found["metric"] == metric
        assert {each["column"] for each in found["importances"]} == {*model["features"]}
    (curve,) = analysed("partial_dependence", columns=["age"])["curves"]
    assert np.shape(curve["means"])[1] == 1
    assert curve["means"][-1] > curve["means"][0]
    route = f"/v1/models/{model['id']}"
    if model["quantiles"]:
        response = covey.post(f"{route}/analyses", json={"type": "bias_variance"})
        assert response.status_code == 422
    else:
        assert analysed("bias_variance", n_resamples=3)["ensemble"]["variance"] > 0
    why = covey.call("POST", f"{route}/explain", {"rows": [ROW]})
    total = why["base_values"][0] + sum(why["contributions"][0])
    assert total == pytest.approx(covey.predict(model, [ROW])["predictions"][0])

    again = covey.train(later, "y", from_model=model["id"])
    for name in ("objective", "quantiles", "exposure"):
        assert again[name] == model[name]
    other = covey.train(later, "y", from_model=model["id"], objective="tweedie")
    assert (other["spec"]["loss"], other["tweedie_power"]) == ("tweedie", 1.5)
    assert (other["quantiles"], other["exposure"]) == (None, model["exposure"])
