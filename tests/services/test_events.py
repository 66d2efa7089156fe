"""The events of jobs and keys."""

from app.db.keys import DEFAULT_WORKSPACE
from app.jobs.contracts.messages import Failure
from app.services.events import page_of_events
from app.services.job_requests import BatchPredictionRequest
from app.services.keys import KeyRequest
from tests.support.installation import EVERYTHING, WORKSPACE

FAILURE = Failure(code="broken", message="It broke.")


def trail(app, workspace=WORKSPACE, model=None):
    filters = {"type": None, "model": model, "as_admin": True}
    page = page_of_events(app.backend, workspace, EVERYTHING, **filters)
    return [(event.type, event.key_name, event.data) for event in page.items[::-1]]


def test_a_job_s_success_is_recorded_once_with_what_it_made(each_app):
    app, job = each_app, each_app.submit()
    attempt, payload = app.attempts.claim()
    outcome = app.perform(payload, attempt.token)
    for _ in range(2):
        assert app.attempts.finish(attempt, outcome)
    request = BatchPredictionRequest(dataset_id=job.dataset_id)
    batch = app.run(app.submissions.predict_batch(WORKSPACE, "churn@1", request, None))
    model = {"model": "churn", "version": 1, "model_id": outcome.product.id}
    scored = {"kind": "batch_prediction", "dataset_id": batch.result.dataset_id}
    assert trail(app) == [
        ("job.succeeded", "tests", {"job_id": job.id, "kind": "train", **model}),
        ("job.succeeded", "tests", {"job_id": batch.id, **scored, **model}),
    ]


def test_only_the_attempt_that_owns_a_job_records_its_failure(each_app):
    app, job = each_app, each_app.submit()
    lost, payload = app.attempts.claim()
    app.expire_leases()
    app.attempts.requeue_expired()
    app.attempts.finish(lost, FAILURE)
    app.attempts.finish(lost, app.perform(payload, lost.token))
    assert trail(app) == []
    attempt, _ = app.attempts.claim()
    for _ in range(2):
        app.attempts.finish(attempt, FAILURE)
    data = {"job_id": job.id, "kind": "train", "model": "churn", "error": dict(FAILURE)}
    assert trail(app, model="churn") == [("job.failed", "tests", data)]
    assert trail(app, model="other") == trail(app, "other") == []


def test_a_key_s_events_reach_its_workspace_and_the_one_that_acted(app):
    request = KeyRequest(name="site", role="read", workspace=WORKSPACE)
    key, _ = app.keys.create(DEFAULT_WORKSPACE, request, None, "operator")
    app.keys.revoke(WORKSPACE, key.id)
    data = {"key_id": key.id, **dict(request)}
    created = ("key.created", "operator", data)
    assert trail(app) == [created, ("key.revoked", None, data)]
    assert trail(app, DEFAULT_WORKSPACE) == [created]
