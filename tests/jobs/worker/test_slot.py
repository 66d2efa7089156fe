"""A slot runs job after job, replaces its process, and outwaits outages."""

import threading

import pytest

from app.jobs.contracts.messages import Failure, RetryableFailure
from app.jobs.worker.claim_policy import ClaimPolicy
from app.jobs.worker.slot import Slot
from app.runtime.resource_limits import ResourceLimits
from benchmarks.watching import eventually
from tests.support.scripted_child import PATIENCE_S

FAILURE = Failure(code="broken", message="It broke.")
NO_STORE = RetryableFailure(Failure(code="storage_unavailable", message="No store."))


@pytest.fixture(autouse=True)
def slot(app, children):
    stopping, limits = threading.Event(), ResourceLimits(threads=1, memory_bytes=1000)
    policy = ClaimPolicy(app.attempts, workers=1)
    slot = Slot(app.attempts, policy, limits, stopping, lambda: stopping.wait(0.02))
    slot.start()
    yield slot
    stopping.set()
    slot.join()


def ended(app, job):
    eventually(lambda: app.job(job).ended, PATIENCE_S)
    return app.job(job)


def logged(caplog, text, times=1):
    eventually(lambda: caplog.text.count(text) >= times, PATIENCE_S)


def test_one_process_runs_one_job_after_another(app, children):
    failing, sound, child = app.submit(), app.submit(), children.next()
    assert child.next_message().job_id == failing.id
    assert app.job(sound).status == "queued"
    child.reply(FAILURE)
    task = child.next_message()
    child.reply(app.perform(task.payload, task.folder))
    assert (ended(app, sound).status, app.job(failing).error) == ("succeeded", FAILURE)


def test_a_crashed_process_is_replaced_and_its_job_is_retried(app, children):
    job, child = app.submit(), children.next()
    first = child.next_message()
    child.crash()
    second = children.next().next_message()
    assert (second.job_id, app.job(job).attempts) == (job.id, 2)
    assert second.folder != first.folder


def test_a_process_that_dies_while_starting_costs_no_job_an_attempt(app, children):
    job = app.submit()
    children.next(ready=False).crash()
    assert children.next().next_message().job_id == job.id
    assert app.job(job).attempts == 1


@pytest.mark.parametrize(("kept", "replaced"), [(500, False), (501, True)])
def test_a_process_that_keeps_over_half_of_the_memory_is_replaced(
    app, children, kept, replaced
):
    _, following, child = app.submit(), app.submit(), children.next()
    child.next_message()
    child.memory = kept
    child.reply(FAILURE)
    runner = children.next() if replaced else child
    assert runner.next_message().job_id == following.id
    assert child.alive != replaced


def test_a_store_outage_costs_no_attempt_and_holds_the_queue(app, children, caplog):
    job, child = app.submit(), children.next()
    child.next_message()
    with app.store_outage():
        child.reply(NO_STORE)
        logged(caplog, "waiting for the store", times=3)
        assert (app.job(job).status, app.job(job).attempts) == ("queued", 0)
    assert child.next_message().job_id == job.id


def test_finished_work_is_recorded_once_the_database_is_back(app, children, caplog):
    job, child = app.submit(), children.next()
    task = child.next_message()
    outcome = app.perform(task.payload, task.folder)
    with app.database_outage("jobs"):
        child.reply(outcome)
        logged(caplog, "Could not record")
    assert (ended(app, job).status, app.job(job).attempts) == ("succeeded", 1)


def test_an_idle_process_outlives_a_database_outage(app, children, caplog):
    child = children.next()
    with app.database_outage("jobs"):
        logged(caplog, "Could not look for jobs")
    job = app.submit()
    assert child.next_message().job_id == job.id
