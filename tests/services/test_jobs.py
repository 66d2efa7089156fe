"""Waiting for, cancelling and deleting jobs."""

import asyncio

import pytest

from app.services import jobs as jobs_module
from app.services.jobs import Jobs
from tests.support.installation import EVERYTHING, WORKSPACE
from tests.support.refusals import refused


@pytest.fixture
def loop():
    with asyncio.Runner() as runner:
        yield runner


@pytest.fixture
def jobs(app, loop, monkeypatch):
    """The service, which never polls, so only a signal can end a wait early."""
    monkeypatch.setattr(jobs_module, "_POLL_S", 60)

    async def build():
        return Jobs(app.backend)

    return loop.run(build())


async def wait_during(jobs, job, event):
    waiting = asyncio.create_task(jobs.wait(WORKSPACE, job.id, 60))
    await asyncio.sleep(0.1)
    assert not waiting.done()
    await asyncio.to_thread(event)
    return await asyncio.wait_for(waiting, 10)


def test_a_wait_ends_as_soon_as_the_job_does(app, jobs, loop):
    job = app.submit()
    ended = loop.run(wait_during(jobs, job, lambda: app.cancel(job)))
    assert ended.status == "cancelled"


def test_a_wait_ends_when_the_server_is_stopping(app, jobs, loop):
    assert loop.run(wait_during(jobs, app.submit(), jobs.drain)).status == "queued"


def test_a_wait_that_times_out_gives_the_job_as_it_stands(app, jobs, loop):
    job = app.submit()
    assert loop.run(asyncio.wait_for(jobs.wait(WORKSPACE, job.id, 0.05), 10)) == job


def test_cancelling_twice_is_the_same_as_once(app, jobs):
    job = app.submit()
    cancelled = jobs.cancel(WORKSPACE, job.id, "tests")
    assert cancelled.status == "cancelled"
    assert jobs.cancel(WORKSPACE, job.id, "tests") == cancelled


def test_a_job_that_has_succeeded_cannot_be_cancelled(app, jobs):
    with refused("job_ended", "succeeded"):
        jobs.cancel(WORKSPACE, app.run(app.submit()).id, "tests")


def test_another_workspace_cannot_cancel_a_job(app, jobs):
    job = app.submit()
    with refused("job_not_found"):
        jobs.cancel("other", job.id, "tests")
    assert app.job(job).status == "queued"


def test_only_an_ended_job_is_deleted_and_its_model_stays(app, jobs):
    job = app.submit()
    with refused("job_unfinished"):
        jobs.delete(WORKSPACE, job.id)
    model_id = app.run(job).model_id
    jobs.delete(WORKSPACE, job.id)
    assert jobs.page(WORKSPACE, EVERYTHING, None).items == []
    assert app.models.get(WORKSPACE, "churn@1").id == model_id


def test_jobs_are_listed_and_counted_by_status(app, jobs):
    queued, _ = app.submit(), app.submit("other")
    app.cancel(app.submit())
    assert jobs.page(WORKSPACE, EVERYTHING, "queued").items == [queued]
    assert jobs.counts() == {("train", "queued"): 2, ("train", "cancelled"): 1}
