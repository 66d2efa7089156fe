"""Watching one attempt: its heartbeats, its limits, and how it can end."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.jobs.contracts.messages import Failure, Progress, RunTask, Stop
from app.jobs.worker import supervisor
from app.jobs.worker.supervisor import AttemptSupervisor
from app.settings import MEGABYTE
from benchmarks.watching import eventually
from tests.support.scripted_child import PATIENCE_S, ScriptedChild

FAILURE = Failure(code="broken", message="It broke.")


class Supervised:
    """A new job's attempt, with its supervisor running on a thread."""

    def __init__(self, app, thread, stopping, time_limit_s):
        self.job, self.child = app.submit(time_limit_s=time_limit_s), ScriptedChild()
        self.attempt, self.payload = app.attempts.claim()
        self.stopping = stopping
        self.supervisor = AttemptSupervisor(
            app.attempts, self.attempt, self.child, 100 * MEGABYTE
        )
        self._running = thread.submit(self.supervisor.run, self.payload, stopping)
        self.task = self.child.next_message()

    def result(self):
        return self._running.result(PATIENCE_S)


@pytest.fixture
def supervise(app, monkeypatch):
    monkeypatch.setattr(supervisor, "_HEARTBEAT_S", 0.02)
    monkeypatch.setattr(supervisor, "_GRACE_S", PATIENCE_S)
    stopping = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        yield lambda time_limit_s=None: Supervised(app, thread, stopping, time_limit_s)
        stopping.set()


def test_the_child_gets_the_task_and_its_answer_is_the_result(supervise):
    run = supervise()
    assert run.task == RunTask(run.job.id, run.payload, run.attempt.token)
    run.child.reply(FAILURE)
    assert (run.result(), run.child.alive) == (FAILURE, True)


def test_progress_is_saved_and_never_falls_or_passes_one(app, supervise):
    run = supervise()

    def shown(fraction, stage):
        run.child.reply(Progress(fraction, stage))
        eventually(lambda: app.job(run.job).stage == stage, PATIENCE_S)
        return app.job(run.job).progress

    assert [shown(0.5, "a"), shown(0.2, "b"), shown(1.5, "c")] == [0.5, 0.5, 1]


def test_heartbeats_renew_the_lease_of_a_silent_task(app, supervise):
    run = supervise()
    app.expire_leases()

    def lease_ends():
        with app.database.reading() as connection:
            return connection.exec_driver_sql("SELECT lease_ends FROM jobs").scalar()

    eventually(lease_ends, PATIENCE_S)
    app.attempts.requeue_expired()
    assert app.job(run.job).status == "running"


def test_a_cancelled_task_that_stops_in_time_keeps_its_process(app, supervise):
    run = supervise()
    app.cancel(run.job)
    assert run.child.next_message() == Stop()
    run.child.reply(FAILURE)
    assert (run.result(), run.child.alive) == (None, True)


def test_a_cancelled_task_that_does_not_stop_is_killed(app, supervise, monkeypatch):
    monkeypatch.setattr(supervisor, "_GRACE_S", 0.05)
    run = supervise()
    app.cancel(run.job)
    assert (run.result(), run.child.alive) == (None, False)


def test_a_task_is_stopped_at_its_time_limit(supervise):
    run = supervise(time_limit_s=0.1)
    assert run.child.next_message() == Stop()
    run.child.reply(FAILURE)
    assert run.result().code == "time_limit"
    assert "'time_limit_s', up to the server's limit of 43,200" in run.result().message


def test_a_task_is_killed_above_its_memory_limit(supervise):
    run = supervise()
    run.child.memory = 100 * MEGABYTE + 1
    assert (run.result().code, run.child.alive) == ("out_of_memory", False)
    assert "100 MB" in run.result().message


def test_a_crash_is_a_failure_that_may_be_retried(supervise):
    run = supervise()
    run.child.crash()
    assert run.result().failure == Failure(
        code="worker_died",
        message="The job's worker crashed (exit code 1). "
        "Try fewer rows or a smaller ensemble.",
    )


def test_a_stopping_server_kills_the_task_and_hands_its_job_back(supervise):
    run = supervise()
    run.stopping.set()
    assert (run.result(), run.child.alive) == (None, False)


def test_a_task_goes_on_while_the_database_is_away(app, supervise, caplog):
    run = supervise()
    with app.database_outage("jobs"):
        eventually(lambda: "Could not renew" in caplog.text, PATIENCE_S)
        run.child.reply(FAILURE)
        assert (run.result(), run.child.alive) == (FAILURE, True)
