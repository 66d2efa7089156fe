"""A real worker process, through the messages on its pipe."""

import os
import signal

import pytest

from app.jobs.contracts.messages import Failure, Progress, Ready, RunTask, Stop
from app.jobs.contracts.payloads import EncodedPayload
from app.jobs.worker.child import ChildDiedError, ChildProcess
from tests.support.steps import ENDLESS

pytestmark = pytest.mark.slow

# The first start on a machine compiles every kernel.
START_S = 280


@pytest.fixture
def child(install):
    child = ChildProcess(install().settings, threads=1)
    try:
        assert child.receive(START_S) == Ready()
        yield child
    finally:
        child.kill()


def start(app, child, **fields):
    job, (attempt, payload) = app.submit(**fields), app.attempts.claim()
    child.send(RunTask(job.id, payload, attempt.token))
    return attempt


def answer(child):
    while isinstance(message := child.receive(60), Progress):
        pass
    return message


def test_a_stopped_task_answers_and_leaves_its_process_fit_for_the_next(app, child):
    start(app, child, spec=ENDLESS)
    assert isinstance(child.receive(60), Progress)
    child.send(Stop())
    assert isinstance(answer(child), Failure)
    attempt = start(app, child)
    assert answer(child).product.artifact.folder == attempt.token
    assert attempt.token in app.folders()


def test_a_task_s_own_error_comes_back_with_its_code(app, child):
    app.submit()
    attempt, payload = app.attempts.claim()
    app.store.delete(payload.decode().dataset.folder)
    child.send(RunTask(attempt.job_id, payload, attempt.token))
    assert answer(child).code == "file_missing"


def test_a_job_that_another_version_queued_fails_and_says_so(child):
    payload = EncodedPayload("train", '{"kind": "from the future"}')
    child.send(RunTask("job_1", payload, "files_1"))
    assert answer(child).code == "unreadable_job"


def test_a_killed_process_is_reported_with_the_likely_cause(child):
    assert child.memory_bytes() > 0
    os.kill(child._process.pid, signal.SIGKILL)
    with pytest.raises(ChildDiedError, match="lack of memory"):
        child.receive(60)
    assert (child.alive, child.memory_bytes()) == (False, 0)
