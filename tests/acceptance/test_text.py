"""Free text from upload to export, through a real server."""

import io

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.data import predict, upload
from tests.support.onnx_sessions import session_of
from tests.support.served import in_new_workspace
from tests.support.texts import reviews

pytestmark = pytest.mark.xdist_group("text")

BOOSTER = {"type": "gradient_boosting", "n_estimators": 40}


def frame(**options):
    return pd.DataFrame(reviews(**options))


@pytest.fixture(scope="module")
def covey(server):
    with in_new_workspace(server) as client:
        yield client


@pytest.fixture(scope="module")
def dataset(covey):
    return covey.upload(frame(rows=1000).to_csv(index=False))


@pytest.fixture(scope="module", params=[BOOSTER, {"type": "auto", "time_budget_s": 2}])
def model(covey, dataset, request):
    return covey.train(dataset, "y", request.param)


@pytest.fixture(scope="module")
def new():
    rows = frame(rows=400, seed=1)
    rows.loc[:2, "review"] = [None, 'Awful, "broken"\nand LATE!', "12"]
    return rows


def records(rows):
    return rows.astype(object).where(rows.notna(), None).to_dict("records")


def analyse(covey, model, kind, rows, **fields):
    body = {"type": kind, "dataset_id": upload(covey, rows)["id"], **fields}
    job = covey.call("POST", f"/v1/models/{model['id']}/analyses", body)
    return covey.finish(job)["result"]


def test_text_is_found_used_and_scored_truly(covey, dataset, model, new):
    assert dataset["columns"][0]["type"] == "text"
    assert (model["features"], model["warnings"]) == (["review", "age"], [])
    answer = predict(covey, model, new)
    real = roc_auc_score(new["y"], np.array(answer["probabilities"])[:, 1])
    assert real > 0.95
    assert model["metrics"]["roc_auc"]["value"] == pytest.approx(real, abs=0.02)
    assert answer["warnings"] == []


def test_every_way_to_predict_agrees(covey, model, new):
    path, rows = f"/v1/models/{model['id']}", records(new)
    expected = np.array(predict(covey, model, new)["probabilities"])
    as_csv = {
        "content": new.to_csv(index=False),
        "headers": {"Content-Type": "text/csv"},
    }
    batch = {"dataset_id": upload(covey, new)["id"]}
    job = covey.finish(covey.call("POST", f"{path}/batch-predictions", batch))
    scored = covey.rows({"id": job["result"]["dataset_id"]}, 400)
    estimator = joblib.load(
        io.BytesIO(covey.get(f"{path}/export?format=joblib").content)
    )
    session = session_of(covey.get(f"{path}/export?format=onnx").content)
    feeds = {
        "review": new["review"].fillna("").to_numpy(object),
        "age": new["age"].to_numpy(),
    }
    for found in [
        covey.predict(model, rows)["probabilities"],
        [covey.predict(model, [row])["probabilities"][0] for row in rows[:5]],
        covey.call("POST", f"{path}/predict", **as_csv)["probabilities"],
        [[row["probability_0"], row["probability_1"]] for row in scored],
        estimator.predict_proba(new),
        session.run(None, feeds)[1],
    ]:
        np.testing.assert_allclose(found, expected[: len(found)], atol=1e-9)
    none = session.run(None, {name: cells[:0] for name, cells in feeds.items()})
    assert len(none[0]) == 0


def test_an_export_holds_no_training_text(covey, model):
    for form in ("joblib", "onnx"):
        content = covey.get(f"/v1/models/{model['id']}/export?format={form}").content
        assert b"sturdy" not in content


def test_explanations_and_importances_name_the_column(covey, model, new):
    rows, path = records(new[:6]), f"/v1/models/{model['id']}"
    explained = covey.call("POST", f"{path}/explain", {"rows": rows})
    served = np.max(covey.predict(model, rows)["probabilities"], axis=1)
    assert explained["features"] == ["review", "age"]
    shares = np.array(explained["contributions"])
    np.testing.assert_allclose(shares.sum(axis=1) + explained["base_values"], served)
    assert np.abs(shares).mean(axis=0).argmax() == 0
    for found in (
        covey.call("GET", f"{path}/report"),
        analyse(covey, model, "permutation_importance", new, n_repeats=1),
    ):
        assert [each["column"] for each in found["importances"]] == ["review", "age"]
    curve = analyse(covey, model, "partial_dependence", new)["curves"][0]
    assert set(curve["values"]) <= set(new["review"])


@pytest.mark.parametrize(
    ("change", "drifted"),
    [
        (lambda texts: texts, False),
        (lambda texts: frame(rows=400, language="Russian")["review"], True),
        (lambda texts: texts.str.replace("parcel", "carton"), True),
        (lambda texts: texts.map(lambda text: text[::-1], "ignore"), True),
        (lambda texts: texts.str[:20], True),
        (lambda texts: texts.where(texts.index % 2 == 0), True),
    ],
)
def test_drift_is_found_in_a_text(covey, model, new, change, drifted):
    rows = new.assign(review=change(new["review"]))
    found = analyse(covey, model, "evaluation", rows)["drift"]
    assert {each["column"]: each["drifted"] for each in found} == {
        "review": drifted,
        "age": False,
    }


def test_retraining_notices_a_text_that_is_lost_or_changed(covey, model):
    def retrained(rows):
        body = {"dataset_id": upload(covey, rows)["id"], "from_model": model["id"]}
        return covey.post("/v1/jobs", json=body | {"spec": BOOSTER}).json()

    def warnings(rows):
        trained = covey.finish(retrained(rows))["model_id"]
        return [
            w["code"] for w in covey.call("GET", f"/v1/models/{trained}")["warnings"]
        ]

    assert retrained(frame().assign(review=None))["code"] == "lost_features"
    assert warnings(frame(seed=2)) == []
    assert warnings(frame(language="Russian")) == ["feature_shift"]


def test_the_user_may_choose_between_text_and_category(covey):
    rows = frame()
    as_category = covey.upload(rows.to_csv(index=False), types={"review": "category"})
    assert as_category["columns"][0]["type"] == "category"
    assert covey.train(as_category, "y", BOOSTER)["features"] == ["age"]
    later = covey.upload(rows.to_csv(index=False), like=as_category["id"])
    assert covey.train(later, "y", BOOSTER)["features"] == ["age"]
    # Words that no space divides look like codes.
    joined = rows.assign(review=rows["review"].str.replace(" ", "/")).to_csv(
        index=False
    )
    assert covey.upload(joined)["columns"][0]["type"] == "category"
    model = covey.train(covey.upload(joined, types={"review": "text"}), "y", BOOSTER)
    assert model["metrics"]["roc_auc"]["value"] > 0.95
