"""Explanations, reports, analyses and bootstrap estimates, through a real server."""

import io
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest
from sklearn import metrics

from app.ml.inspection.report_schema import Report
from app.ml.inspection.results import Explanation
from tests.support.served import in_new_workspace
from tests.support.steps import problem
from tests.support.tables import FOREST, shop

pytestmark = pytest.mark.xdist_group("insight")

FEATURES = ["size", "plan", "day", "noise", "gappy"]
STUMP = {"type": "tree", "max_depth": 1}


def csv_of(columns):
    file = io.BytesIO()
    pyarrow.csv.write_csv(pa.table(columns), file)
    return file.getvalue()


@pytest.fixture(scope="module")
def covey(server):
    with in_new_workspace(server) as client:
        yield client


@pytest.fixture(scope="module")
def old(covey):
    return covey.upload(csv_of(shop("binary", 600)))


@pytest.fixture(scope="module")
def new(covey):
    return covey.upload(csv_of(shop("binary", 400, seed=1)))


@pytest.fixture(scope="module")
def model(covey, old):
    return covey.train(old, "y", FOREST, validation={"infer": False})  # out of bag


def submit(covey, model, kind, dataset=None, **fields):
    body = {"type": kind, **fields} | ({"dataset_id": dataset["id"]} if dataset else {})
    return covey.post(f"/v1/models/{model['id']}/analyses", json=body)


def analyse(covey, model, kind, dataset=None, **fields):
    response = submit(covey, model, kind, dataset, **fields)
    assert response.status_code == 202, response.text
    job = covey.finish(response.json())
    assert job["kind"] == job["result"]["kind"] == kind
    return job["result"]


def test_an_explanation_adds_up_to_the_served_prediction(covey, model, new):
    rows = covey.rows(new, 12)
    rows[0] |= {"plan": "never seen", "size": None}
    answer = covey.call("POST", f"/v1/models/{model['id']}/explain", {"rows": rows})
    served = covey.predict(model, rows)
    explanation = Explanation.model_validate(answer)
    assert explanation.features == FEATURES
    assert explanation.predictions == served["predictions"]
    assert [warning.code for warning in explanation.warnings] == ["unseen_category"]
    totals = np.add(explanation.base_values, np.sum(explanation.contributions, axis=1))
    assert totals == pytest.approx(np.max(served["probabilities"], axis=1), abs=1e-12)


def test_a_table_is_explained_as_its_json_is(covey, model, new):
    path = f"/v1/models/{model['id']}/explain"
    table = csv_of(pa.table(shop("binary", 400, seed=1)).slice(0, 3))
    by_csv = covey.post(path, content=table, headers={"content-type": "text/csv"})
    assert by_csv.json() == covey.call("POST", path, {"rows": covey.rows(new, 3)})


def test_too_many_rows_to_explain_are_refused_with_the_limit(covey, model, new):
    body = {"rows": covey.rows(new, 1) * 1001}
    response = covey.post(f"/v1/models/{model['id']}/explain", json=body)
    problem(response, 413, "too_many_rows")
    assert "1,000 rows" in response.json()["detail"]


def test_a_long_explanation_lets_predictions_and_short_ones_pass(covey, model, new):
    path, rows = f"/v1/models/{model['id']}/explain", covey.rows(new, 200)
    passed = 0
    with ThreadPoolExecutor(1) as pool:
        long = pool.submit(covey.call, "POST", path, {"rows": rows})
        while not long.done():
            covey.predict(model, rows[:1])
            covey.call("POST", path, {"rows": rows[:1]})
            passed += 1
    assert len(long.result()["contributions"]) == 200
    assert passed >= 8


def test_a_predict_key_may_explain_and_nothing_more(covey, server, model, new):
    key = covey.call("POST", "/v1/keys", {"name": "app", "role": "predict"})["key"]
    path, body = f"/v1/models/{model['id']}", {"rows": covey.rows(new, 1)}
    with server.client(key) as client:
        assert client.post(f"{path}/explain", json=body).status_code == 200
        assert client.get(f"{path}/report").status_code == 403
        assert submit(client, model, "bias_variance").status_code == 403


def test_other_workspaces_see_none_of_it(covey, server, model, new):
    path, body = f"/v1/models/{model['id']}", {"rows": covey.rows(new, 1)}
    covey.call("GET", f"{path}/report")
    with in_new_workspace(server) as other:
        its_data = other.upload(csv_of(shop("binary", 60)))
        its_model = other.train(its_data, "y", STUMP)
        fresh = other.upload(csv_of(shop("binary", 60, seed=1)))
        responses = [
            other.get(f"{path}/report"),
            other.post(f"{path}/explain", json=body),
            other.post(f"/v1/datasets/{new['id']}/bootstrap", json={"column": "size"}),
            submit(other, model, "evaluation", fresh),
            submit(other, its_model, "evaluation", new),
            submit(other, its_model, "evaluation", fresh, against=model["id"]),
        ]
    assert [response.status_code for response in responses] == [404] * 6


def test_the_report_agrees_with_the_models_metrics(covey, model):
    report = Report.model_validate(
        covey.call("GET", f"/v1/models/{model['id']}/report")
    )
    accuracy = model["metrics"]["accuracy"]["value"]
    assert np.trace(report.confusion_matrix.counts) / 600 == pytest.approx(accuracy)
    assert report.error_curves[0].out_of_sample[-1] == pytest.approx(1 - accuracy)
    assert report.roc[0].auc == pytest.approx(model["metrics"]["roc_auc"]["value"])
    assert report.importances[0].column == "size"


def test_a_searchs_model_has_its_record_and_every_tool(covey, old, new):
    found = covey.train(old, "y", {"type": "auto", "time_budget_s": 2})
    path = f"/v1/models/{found['id']}"
    report = covey.call("GET", f"{path}/report")
    assert report["search"]["leaderboard"]
    assert report["importances"][0]["column"] == "size"
    body = {"rows": covey.rows(new, 1)}
    explained = covey.call("POST", f"{path}/explain", body)
    served = covey.call("POST", f"{path}/predict?interval=0.9", body)
    total = explained["base_values"][0] + sum(explained["contributions"][0])
    assert total == pytest.approx(max(served["probabilities"][0]))
    assert served["predictions"][0] in served["sets"][0]
    result = analyse(covey, found, "bias_variance", n_resamples=2, max_rows=100)
    assert result["ensemble"]["spec"] == found["spec"]


def test_evaluation_gives_scikit_learns_metrics(covey, model, new):
    result = analyse(covey, model, "evaluation", new)
    rows = covey.rows(new, 400)
    served, truth = covey.predict(model, rows), [row["y"] for row in rows]
    measured = {name: found["value"] for name, found in result["metrics"].items()}
    assert measured["accuracy"] == pytest.approx(
        metrics.accuracy_score(truth, served["predictions"])
    )
    assert measured["log_loss"] == pytest.approx(
        metrics.log_loss(truth, served["probabilities"])
    )
    assert not any(column["drifted"] for column in result["drift"])
    assert result["warnings"] == []


def test_evaluation_pairs_two_models(covey, model, old, new):
    stump = covey.train(old, "y", STUMP, features=["plan"])
    result = analyse(covey, model, "evaluation", new, against=stump["id"])
    alone = analyse(covey, stump, "evaluation", new)
    comparison = result["comparison"]
    assert comparison["model_id"] == stump["id"]
    assert comparison["metrics"] == alone["metrics"]
    assert comparison["differences"]["accuracy"]["low"] > 0
    assert comparison["differences"]["log_loss"]["high"] < 0
    itself = analyse(covey, model, "evaluation", new, against=model["id"])
    zero = {"value": 0, "low": 0, "high": 0}
    assert itself["comparison"]["differences"]["f1"] == zero


def test_without_the_target_evaluation_gives_drift_alone(covey, model):
    columns = shop("binary", 400, seed=2)
    del columns["y"]
    shifted = covey.upload(csv_of(columns | {"noise": columns["noise"] + 1}))
    result = analyse(covey, model, "evaluation", shifted, max_rows=300)
    assert (result["rows"], result["scored_rows"], result["metrics"]) == (300, 0, None)
    assert [d["column"] for d in result["drift"] if d["drifted"]] == ["noise"]
    for kind in ("bias_variance", "permutation_importance"):
        problem(submit(covey, model, kind, shifted), 422, "unknown_column")


def test_evaluation_refuses_either_models_training_dataset(covey, model, old, new):
    rival = covey.train(new, "y", STUMP)
    for response in (
        submit(covey, model, "evaluation", old),
        submit(covey, model, "evaluation", new, against=rival["id"]),
    ):
        problem(response, 422, "training_dataset")


def test_training_rows_under_another_id_are_pointed_out(covey, model):
    again = covey.upload(csv_of(shop("binary", 600)))
    (warning,) = analyse(covey, model, "evaluation", again)["warnings"]
    assert warning["code"] == "seen_rows"
    assert "100%" in warning["message"]


def test_new_labels_are_read_as_training_read_them(covey):
    """Alone, the new file's `7` and `8` would be numbers."""
    trained_on = covey.upload("x,y\n" + "1,7\n2,other\n" * 20)
    model = covey.train(trained_on, "y", STUMP)
    later = covey.upload("x,y\n1,7\n1,7\n1,7\n1,8\n1,\n")
    result = analyse(covey, model, "evaluation", later)
    assert (result["rows"], result["scored_rows"]) == (5, 4)
    assert result["metrics"]["accuracy"]["value"] == 0.75
    assert [warning["code"] for warning in result["warnings"]] == ["unknown_class"]


def test_evaluation_honours_the_models_weight_column(covey):
    trained_on = covey.upload("x,w,y\n" + "1,1,a\n2,2,b\n" * 20)
    model = covey.train(trained_on, "y", STUMP, weight="w")
    weighted = covey.upload("x,w,y\n1,3,a\n1,1,b\n2,0,a\n")
    result = analyse(covey, model, "evaluation", weighted)
    assert result["metrics"]["accuracy"]["value"] == pytest.approx(0.75)
    job = submit(covey, model, "evaluation", covey.upload("x,y\n1,a\n2,b\n")).json()
    assert [warning["code"] for warning in job["warnings"]] == ["no_weights"]


def test_importance_refits_only_on_the_training_dataset(covey, model, new):
    for dataset, refitted in ((None, True), (new, False)):
        result = analyse(covey, model, "permutation_importance", dataset, metric="f1")
        assert (result["refitted"], result["metric"]) == (refitted, "f1")
        assert result["importances"][0]["column"] == "size"
        assert {each["column"] for each in result["importances"]} == set(FEATURES)


def test_partial_dependence_speaks_in_the_users_values(covey, model):
    result = analyse(covey, model, "partial_dependence", columns=["plan", "day"])
    plan, day = result["curves"]
    yes = dict(zip(plan["values"], np.array(plan["means"])[:, 1], strict=True))
    assert result["classes"] == ["no", "yes"]
    assert yes["pro"] > max(yes["basic"], yes["plus"])
    assert day["values"][0].startswith("2024-01")


def test_bias_and_variance_stand_beside_the_base_learners(each_covey):
    dataset = each_covey.upload(csv_of(shop("regression")))
    model = each_covey.train(dataset, "y", {"type": "bagging"})
    result = analyse(each_covey, model, "bias_variance")
    assert result["base_learner"]["spec"]["type"] == "tree"
    assert result["ensemble"]["variance"] < result["base_learner"]["variance"] / 2


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"kind": "partial_dependence", "columns": ["Size"]}, "Did you mean 'size'?"),
        ({"kind": "permutation_importance", "metric": "rmse"}, "log_loss"),
        ({"kind": "bias_variance", "n_resample": 3}, "Did you mean 'n_resamples'?"),
        ({"kind": "evaluation"}, "dataset_id"),
        ({"kind": "shap"}, "bias_variance"),
    ],
)
def test_a_wrong_analysis_is_refused_at_once(covey, model, fields, words):
    response = submit(covey, model, **fields)
    assert response.status_code == 422
    assert words in response.json()["detail"]


def test_models_of_different_targets_are_not_compared(covey, model, old, new):
    other = covey.train(old, "plan", STUMP)
    response = submit(covey, model, "evaluation", new, against=other["id"])
    problem(response, 422, "incomparable_models")


def test_an_analysis_is_submitted_once_for_a_key(covey, model):
    path, body = f"/v1/models/{model['id']}/analyses", {"type": "partial_dependence"}
    headers = {"Idempotency-Key": uuid.uuid4().hex}
    first, second = (covey.call("POST", path, body, headers=headers) for _ in range(2))
    assert first["id"] == second["id"]


def test_a_model_outlives_its_dataset_but_analyses_then_need_another(covey, new):
    dataset = covey.upload(csv_of(shop("binary", 100, seed=3)))
    model = covey.train(dataset, "y", FOREST)
    covey.call("DELETE", f"/v1/datasets/{dataset['id']}")
    assert covey.call("GET", f"/v1/models/{model['id']}/report")["members"]
    response = submit(covey, model, "partial_dependence")
    assert response.status_code == 404
    assert "'dataset_id'" in response.json()["detail"]
    assert analyse(covey, model, "partial_dependence", new)["curves"]


def test_a_column_gets_a_bootstrap_estimate(covey, old):
    path, values = f"/v1/datasets/{old['id']}/bootstrap", shop("binary", 600)["size"]
    answer = covey.call("POST", path, {"column": "size", "statistic": "median"})
    assert answer["low"] < answer["estimate"] == np.median(values) < answer["high"]
    problem(covey.post(path, json={"column": "plan"}), 422, "invalid_column")
