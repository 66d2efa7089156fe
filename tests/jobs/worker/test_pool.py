"""A server's slots: waking them, stopping them, and the maintenance beside them."""

import time
from contextlib import ExitStack

import pytest

from app.jobs.contracts.messages import Failure, Ready, Stop
from app.jobs.worker import pool, supervisor
from app.jobs.worker.pool import WorkerPool
from benchmarks.watching import eventually
from tests.support.scripted_child import PATIENCE_S

FAILURE = Failure(code="broken", message="It broke.")


@pytest.fixture
def start(app, children, monkeypatch):
    """Starts a pool. Unless asked to, it never polls, so only signals can move it."""
    monkeypatch.setattr(supervisor, "_HEARTBEAT_S", 600)

    def start(slots, poll_s=600):
        monkeypatch.setattr(pool, "_POLL_S", poll_s)
        workers = WorkerPool(app.backend, slots)
        workers.start()
        stack.callback(workers.close)
        return workers

    with ExitStack() as stack:
        yield start


def test_a_pool_is_warm_only_when_all_of_its_processes_are(app, start, children):
    workers, job = start(slots=2), app.submit()
    cold, warm = children.next(ready=False), children.next()
    assert warm.next_message().job_id == job.id
    assert not workers.warmed
    cold.reply(Ready())
    assert eventually(lambda: workers.warmed, PATIENCE_S)


def test_new_jobs_wake_idle_slots_and_the_rest_wait(app, start, children):
    workers, both = start(slots=2), [children.next(), children.next()]
    eventually(lambda: workers.warmed, PATIENCE_S)
    *first, last = app.submit(), app.submit(), app.submit()
    assert {child.next_message().job_id for child in both} == {j.id for j in first}
    assert app.job(last).status == "queued"


def test_a_cancel_reaches_its_task_before_the_next_heartbeat(app, start, children):
    start(slots=1)
    job, child = app.submit(), children.next()
    child.next_message()
    app.cancel(job)
    assert child.next_message() == Stop()
    child.reply(Failure(code="internal_error", message="It was stopped."))
    assert (app.job(job).status, app.job(job).error) == ("cancelled", None)


def test_closing_hands_running_jobs_back_and_ends_every_process(app, start, children):
    workers, job, busy = start(slots=2), app.submit(), children.next()
    busy.next_message()
    cold = children.next(ready=False)
    workers.close()
    assert (app.job(job).status, app.job(job).attempts) == ("queued", 0)
    assert (busy.alive, cold.alive) == (False, False)


def test_a_pool_without_slots_requeues_another_server_s_lost_job(app, start):
    job = app.submit()
    app.attempts.claim()
    start(slots=0, poll_s=0.02)
    app.expire_leases()
    eventually(lambda: app.job(job).status == "queued", PATIENCE_S)
    assert app.job(job).attempts == 1


def test_a_new_pool_sweeps_away_what_a_crash_left(app, start):
    job, (attempt, payload) = app.submit(), app.attempts.claim()
    app.perform(payload, attempt.token)
    app.cancel(job)
    start(slots=0)
    eventually(lambda: attempt.token not in app.folders(), PATIENCE_S)
    assert app.folders() == {app.customers().files.folder}


def test_leases_that_ran_out_during_an_outage_get_time_to_be_renewed(
    app, start, monkeypatch, caplog
):
    job, checks, check = app.submit(), [], app.database.check
    app.attempts.claim()
    app.expire_leases()
    monkeypatch.setattr(app.database, "check", lambda: checks.append(check()))
    with app.database_outage("jobs"):
        start(slots=0, poll_s=0.02)
        eventually(lambda: "Maintenance failed" in caplog.text, PATIENCE_S)
    checks.clear()
    eventually(lambda: len(checks) >= 3, PATIENCE_S)
    assert app.job(job).status == "running"


def test_each_starved_workspace_gets_one_extra_slot_up_to_a_bound(app, start, children):
    start(slots=1, poll_s=0.02)
    jobs = [app.submit("a")]
    children.next().next_message()
    jobs += [app.submit(workspace) for workspace in "abbcd"]
    extras = {}
    for child in (children.next(), children.next()):
        extras[child.next_message().job_id] = child
    time.sleep(0.2)
    running = [job for job in jobs if app.job(job).status == "running"]
    assert running == [jobs[0], jobs[2], jobs[4]]

    extras[jobs[4].id].reply(FAILURE)
    assert extras[jobs[4].id].next_message().job_id == jobs[5].id
    extras[jobs[4].id].reply(FAILURE)
    eventually(lambda: not extras[jobs[4].id].alive, PATIENCE_S)


def test_an_extra_slot_never_gives_a_lone_workspace_more_than_the_workers(
    app, start, children
):
    workers, _, usual = start(slots=1, poll_s=0.02), app.submit("a"), children.next()
    usual.next_message()
    first, second, extra = app.submit("b"), app.submit("b"), children.next()
    assert extra.next_message().job_id == first.id
    usual.reply(FAILURE)
    time.sleep(0.2)
    assert app.job(second).status == "queued"
    workers.close()
    assert (app.job(first).status, extra.alive) == ("queued", False)


def test_of_two_full_servers_one_runs_a_starved_job_and_the_other_s_extra_ends(
    app, start, children
):
    for _ in range(2):
        start(slots=1, poll_s=0.02)
        app.submit("a")
        children.next().next_message()
    first, second = app.submit("b"), app.submit("b")
    winner, loser = children.next(ready=False), children.next(ready=False)
    winner.reply(Ready())
    assert winner.next_message().job_id == first.id
    loser.reply(Ready())
    eventually(lambda: not loser.alive, PATIENCE_S)
    assert app.job(second).status == "queued"
    app.cancel(first)
    assert winner.next_message() == Stop()
