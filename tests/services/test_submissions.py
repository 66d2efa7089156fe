"""What is checked and settled before a job is queued."""

import pytest
from pydantic import TypeAdapter

from app.ml.inspection.requests import AnalysisRequest
from app.services.job_requests import (
    BatchPredictionRequest,
    JobRequest,
    PackedJobRequest,
)
from tests.support.installation import WORKSPACE
from tests.support.refusals import refused
from tests.support.steps import customers

ANALYSES = TypeAdapter(AnalysisRequest)


def predict_batch(app, model, dataset, **fields):
    request = BatchPredictionRequest(dataset_id=dataset.id, **fields)
    return app.submissions.predict_batch(WORKSPACE, model.id, request, None)


def analyse(app, model, type, **fields):
    request = ANALYSES.validate_python({"type": type, **fields})
    return app.submissions.analyse(WORKSPACE, model.id, request, None)


def test_a_job_shows_its_task_and_warnings_before_it_runs(app):
    job = app.submit(dataset_id=app.upload(customers() + "33,pro,\n").id)
    assert (job.status, job.target, job.task) == ("queued", "churned", "classification")
    assert [warning.code for warning in job.warnings] == ["missing_target"]


def test_a_model_is_named_after_its_dataset_and_target_by_default(app):
    assert app.train(name=None).name == "customers-churned"


def test_a_job_that_cannot_work_is_not_queued(app):
    with refused("unknown_column", "churned"):
        app.submit(target="churnd")
    assert app.attempts.claim() is None


def test_a_job_cannot_read_another_workspace_s_dataset(app):
    with refused("dataset_not_found"):
        app.submit("other", dataset_id=app.customers().id)


def test_the_queue_s_limit_counts_one_workspace_s_waiting_jobs(install):
    app = install(max_queued_jobs=1)
    app.submit()
    with refused("queue_full"):
        app.submit()
    app.attempts.claim()
    assert [app.submit().status, app.submit("other").status] == ["queued", "queued"]


def test_retraining_takes_from_the_model_whatever_is_not_given(app):
    old = app.train(features=["age"], seed=7)
    request = JobRequest(dataset_id=app.upload().id, from_model="churn@1", seed=8)
    request = PackedJobRequest.of(request)
    job = app.run(app.submissions.train(WORKSPACE, request, None))
    new = app.models.get(WORKSPACE, job.model_id)
    assert (new.name, new.version, new.summary.seed) == ("churn", 2, 8)
    assert (new.summary.features, new.summary.spec) == (["age"], old.summary.spec)


def test_a_batch_prediction_adds_a_dataset_with_the_kept_columns(app):
    model, dataset = app.train(), app.upload("plan,age,id\npro,20,a\npro,75,b\n")
    job = app.run(predict_batch(app, model, dataset, keep=["id"]))
    scored = app.datasets.get(WORKSPACE, job.result.dataset_id)
    rows = app.rows(scored, 0, 10)
    assert [row["prediction"] for row in rows] == ["no", "yes"]
    assert list(rows[0]) == ["id", "prediction", "probability_no", "probability_yes"]


def test_a_batch_prediction_needs_the_features_and_the_kept_columns(app):
    model = app.train()
    with refused("unknown_column", "'plan'"):
        predict_batch(app, model, app.upload("age,x\n20,1\n75,2\n"))
    with refused("unknown_column", "'keep'"):
        predict_batch(app, model, app.customers(), keep=["id"])


def test_neither_model_of_an_evaluation_may_have_trained_on_its_rows(app):
    later = app.upload(customers(seed=1))
    model, rival = app.train(), app.train(dataset_id=later.id)
    with refused("training_dataset", "churn@1"):
        analyse(app, model, "evaluation", dataset_id=model.dataset_id)
    with refused("training_dataset", "churn@2"):
        analyse(app, model, "evaluation", dataset_id=later.id, against=rival.id)


def test_the_model_that_an_evaluation_compares_with_is_kept_until_it_ends(app):
    model, rival, later = app.train(), app.train(), app.upload(customers(seed=1))
    job = analyse(app, model, "evaluation", dataset_id=later.id, against=rival.id)
    with refused("model_in_use"):
        app.models.delete(WORKSPACE, rival.id, "tests")
    assert app.run(job).result.comparison.model_id == rival.id


@pytest.mark.parametrize(
    ("type", "fields", "code"),
    [
        ("partial_dependence", {"columns": ["churned"]}, "unknown_column"),
        ("permutation_importance", {"metric": "rmse"}, "invalid_metric"),
    ],
)
def test_an_analysis_must_suit_its_model(app, type, fields, code):
    model = app.train()
    with refused(code):
        analyse(app, model, type, **fields)


def test_an_analysis_asks_for_a_dataset_when_the_training_one_is_deleted(app):
    model = app.train()
    app.datasets.delete(WORKSPACE, model.dataset_id, "tests")
    with refused("dataset_not_found", "'dataset_id'"):
        analyse(app, model, "partial_dependence")
