"""The job queue: claims, fencing tokens, leases and cancelling, on both databases."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from app.db import queue
from app.jobs.contracts.messages import Failure, Progress
from app.jobs.contracts.payloads import TrainResult

FAILURE = Failure(code="broken", message="It broke.")
RESULT = TrainResult(kind="train", model_id="mdl_1")
WRITES = {
    "renew": lambda c, attempt: queue.renew(c, attempt, 60, Progress(0.5, "fitting")),
    "succeed": lambda c, attempt: queue.succeed(c, attempt, RESULT, "mdl_1"),
    "fail": lambda c, attempt: queue.fail(c, attempt, FAILURE),
    "requeue": lambda c, attempt: queue.requeue(c, attempt, uncounted=False),
}


@pytest.fixture
def app(each_app):
    return each_app


def claim(app, lease_s=60, **options):
    with app.database.writing() as connection:
        found = queue.claim(connection, lease_s, **options)
    return found and found[0]


def write(app, name, attempt):
    with app.database.writing() as connection:
        return WRITES[name](connection, attempt)


def expired(app):
    with app.database.writing() as connection:
        return queue.expired(connection)


def test_a_claim_starts_the_job_and_gives_its_payload(app):
    job = app.submit(time_limit_s=9)
    with app.database.writing() as connection:
        attempt, payload = queue.claim(connection, 60)
    assert (attempt.job_id, attempt.number, attempt.time_limit_s) == (job.id, 1, 9)
    assert payload.decode().name == "churn"
    job = app.job(job)
    assert (job.status, job.attempts) == ("running", 1)
    assert job.started_at >= job.created_at


def test_jobs_are_claimed_oldest_first_and_once(app):
    ids = [app.submit().id for _ in range(3)]
    assert [claim(app).job_id for _ in ids] == ids
    assert claim(app) is None


def test_the_workspace_with_the_fewest_running_jobs_goes_first(app):
    for workspace in "aabb":
        app.submit(workspace)
    assert claim(app).workspace == "a"
    write(app, "fail", claim(app))
    # `a` has waited longer, but one of its jobs is still running.
    assert claim(app).workspace == "b"


def test_idle_workspaces_take_turns(app):
    for workspace in "aaabbc":
        app.submit(workspace)
    order = ""
    while attempt := claim(app):
        order += attempt.workspace
        write(app, "fail", attempt)
    assert order == "abcaba"


def test_a_workspace_is_starved_only_while_it_has_nothing_running(app):
    jobs = [app.submit(workspace) for workspace in "aabb"]
    claim(app)
    assert app.attempts.starved() == {jobs[2].id}
    assert claim(app, only_starved=True).job_id == jobs[2].id
    assert (app.attempts.starved(), claim(app, only_starved=True)) == (set(), None)


@pytest.mark.slow
def test_two_claims_at_once_start_one_job_of_a_starved_workspace(install, postgres):
    app = install(database_url=postgres.new_database())
    first, _ = app.submit(), app.submit()
    with ThreadPoolExecutor(1) as thread, app.database.writing() as connection:
        assert queue.claim(connection, 60, only_starved=True)[0].job_id == first.id
        assert thread.submit(claim, app, only_starved=True).result(timeout=20) is None


def test_competing_processes_never_claim_the_same_job(app, install, database_url):
    ids = [app.submit().id for _ in range(24)]
    rivals = [app, install(database_url=database_url)] * 2
    with ThreadPoolExecutor(len(rivals)) as threads:
        shares = threads.map(lambda each: [*iter(lambda: claim(each), None)], rivals)
    assert sorted(attempt.job_id for share in shares for attempt in share) == ids


@pytest.mark.slow
def test_a_claim_on_postgres_skips_a_job_that_is_being_claimed(install, postgres):
    app = install(database_url=postgres.new_database())
    first, second = app.submit(), app.submit()
    with ThreadPoolExecutor(1) as thread, app.database.writing() as connection:
        assert queue.claim(connection, 60)[0].job_id == first.id
        assert thread.submit(claim, app).result(timeout=20).job_id == second.id


def test_a_claim_that_is_rolled_back_leaves_the_job_queued(app):
    def crash_after_claiming():
        with app.database.writing() as connection:
            queue.claim(connection, 60)
            raise KeyboardInterrupt

    job = app.submit()
    with pytest.raises(KeyboardInterrupt):
        crash_after_claiming()
    assert app.job(job) == job


def test_a_replaced_attempt_can_write_nothing(app):
    job, stale = app.submit(), claim(app)
    write(app, "requeue", stale)
    current, before = claim(app), app.job(job)
    assert [name for name in WRITES if write(app, name, stale)] == []
    assert app.job(job) == before
    assert write(app, "succeed", current)


def test_a_cancelled_job_s_attempt_can_write_nothing(app):
    job, attempt = app.submit(), claim(app)
    app.cancel(job)
    assert [name for name in WRITES if write(app, name, attempt)] == []
    assert (app.job(job).status, app.job(job).result) == ("cancelled", None)


def test_a_job_that_is_cancelled_while_queued_is_never_claimed(app):
    app.cancel(app.submit())
    assert claim(app) is None


def test_a_job_that_has_succeeded_never_changes(app):
    job, attempt = app.submit(), claim(app)
    write(app, "succeed", attempt)
    ended = app.job(job)
    assert (ended.status, ended.progress) == ("succeeded", 1)
    assert (ended.result, ended.model_id) == (RESULT, "mdl_1")
    app.cancel(job)
    assert [name for name in WRITES if write(app, name, attempt)] == []
    assert app.job(job) == ended


def test_a_failure_is_kept_with_the_job(app):
    job = app.submit()
    write(app, "fail", claim(app))
    job = app.job(job)
    assert (job.status, job.error) == ("failed", FAILURE)
    assert job.finished_at >= job.started_at


def test_only_running_jobs_past_their_lease_have_expired(app):
    for _ in range(4):
        app.submit()
    late, _, ended = claim(app, lease_s=-1), claim(app), claim(app, lease_s=-1)
    write(app, "fail", ended)
    assert expired(app) == [late]


def test_a_heartbeat_extends_the_lease_and_saves_progress(app):
    job, attempt = app.submit(), claim(app, lease_s=-1)
    assert write(app, "renew", attempt)
    assert expired(app) == []
    assert (app.job(job).progress, app.job(job).stage) == (0.5, "fitting")


@pytest.mark.parametrize(("uncounted", "number"), [(False, 2), (True, 1)])
def test_a_requeued_job_starts_afresh(app, uncounted, number):
    job, attempt = app.submit(), claim(app)
    write(app, "renew", attempt)
    with app.database.writing() as connection:
        queue.requeue(connection, attempt, uncounted=uncounted)
    assert (app.job(job).status, app.job(job).progress) == ("queued", 0)
    assert claim(app).number == number
