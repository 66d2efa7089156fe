"""What each way of ending an attempt does to its job and to its files."""

import pytest

from app.jobs.contracts.messages import Failure, RetryableFailure
from tests.support.installation import EVERYTHING, WORKSPACE

CRASH = Failure(code="worker_died", message="The worker crashed.")


@pytest.fixture
def app(install, database_url):
    return install(database_url=database_url, job_attempts=2)


def trained(app):
    """An attempt that has stored its model, and the outcome that it has to record."""
    attempt, payload = app.attempts.claim()
    return attempt, app.perform(payload, attempt.token)


def model_ids(app):
    page = app.models.page(WORKSPACE, EVERYTHING, name=None, dataset_id=None)
    return [model.id for model in page.items]


def test_recording_a_success_twice_adds_one_model_and_keeps_its_file(app):
    job, (attempt, outcome) = app.submit(), trained(app)
    assert app.attempts.finish(attempt, outcome)
    assert app.attempts.finish(attempt, outcome)
    app.backend.sweep()
    assert app.job(job).status == "succeeded"
    assert model_ids(app) == [app.job(job).model_id]
    assert attempt.token in app.folders()


def test_a_job_that_is_cancelled_as_it_ends_leaves_no_model_or_file(app):
    job, (attempt, outcome) = app.submit(), trained(app)
    app.cancel(job)
    assert not app.attempts.finish(attempt, outcome)
    assert model_ids(app) == []
    assert app.folders() == {app.customers().files.folder}


def test_of_two_attempts_at_a_job_only_the_later_one_counts(app):
    app.submit()
    stale = trained(app)
    app.expire_leases()
    app.attempts.requeue_expired()
    attempt, outcome = trained(app)
    assert not app.attempts.finish(*stale)
    assert app.attempts.finish(attempt, outcome)
    assert model_ids(app) == [outcome.product.id]
    assert app.folders() == {app.customers().files.folder, attempt.token}


def test_a_job_s_own_failure_is_not_retried(app):
    job, (attempt, _) = app.submit(), trained(app)
    app.attempts.finish(attempt, CRASH)
    assert (app.job(job).status, app.job(job).error) == ("failed", CRASH)
    assert attempt.token not in app.folders()


def test_a_retryable_failure_is_retried_until_the_attempts_run_out(app):
    job, statuses = app.submit(), []
    for _ in range(2):
        app.attempts.finish(app.attempts.claim()[0], RetryableFailure(CRASH))
        statuses.append(app.job(job).status)
    assert statuses == ["queued", "failed"]
    assert app.job(job).error.code == "worker_died"
    assert "attempt number 2" in app.job(job).error.message


def test_handing_a_job_back_costs_it_no_attempt(app):
    job = app.submit()
    for _ in range(3):
        app.attempts.finish(app.attempts.claim()[0], None)
    assert (app.job(job).status, app.job(job).attempts) == ("queued", 0)


def test_a_job_whose_leases_keep_expiring_fails_as_lost(app):
    job, statuses = app.submit(), []
    for _ in range(2):
        app.attempts.claim()
        app.attempts.requeue_expired()
        statuses.append(app.job(job).status)
        app.expire_leases()
        app.attempts.requeue_expired()
        statuses.append(app.job(job).status)
    assert statuses == ["running", "queued", "running", "failed"]
    assert app.job(job).error.code == "worker_lost"


def test_a_sweep_deletes_an_attempt_s_files_only_once_it_is_lost(app):
    app.submit()
    attempt, _ = trained(app)
    app.backend.sweep()
    assert attempt.token in app.folders()
    app.expire_leases()
    app.attempts.requeue_expired()
    app.backend.sweep()
    assert app.folders() == {app.customers().files.folder}


def test_a_job_that_waits_for_disk_space_outlives_its_server_uncounted(
    app, install, database_url
):
    job, (attempt, _) = app.submit(), app.attempts.claim()
    full = RetryableFailure(Failure(code="disk_full", message="No room."))
    assert app.attempts.finish(attempt, full)
    assert app.attempts.claim() is None
    app.expire_leases()
    install(database_url=database_url).attempts.requeue_expired()
    assert (app.job(job).status, app.job(job).attempts) == ("queued", 0)
