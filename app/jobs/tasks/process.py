"""A worker process: warms up, then runs the tasks that its slot sends, in turn."""

import ctypes
import gc
import logging
import os
import pkgutil
import queue
import signal
import sys
import threading
import time
from multiprocessing.connection import Connection
from typing import get_args

from pydantic import ValidationError

from app.errors import CoveyError, DiskFullError, UnavailableError
from app.jobs.contracts.messages import (
    Failure,
    Progress,
    Ready,
    RetryableFailure,
    RunTask,
)
from app.jobs.contracts.payloads import JobPayload, TaskOutput
from app.jobs.tasks.context import TaskContext, cluster_for
from app.runtime import logs
from app.runtime.allocator import reuse_blocks
from app.runtime.memory import prefer_for_oom_kill
from app.settings import MEGABYTE, Settings
from app.storage.connect import open_store

log = logging.getLogger("app.jobs.tasks")

_REPORT_EVERY_S = 0.1
_PR_SET_PDEATHSIG = 1


class _StoppedError(Exception):
    """Unwinds a task that nobody waits for any more."""


class _ProgressReporter:
    """Passes one task's progress up the pipe, a few times a second at most."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe
        self._lock = threading.Lock()
        self._due = time.monotonic() + _REPORT_EVERY_S
        self.stopped = False

    def __call__(self, fraction: float, stage: str) -> None:
        if self.stopped:
            raise _StoppedError
        if time.monotonic() >= self._due:
            with self._lock:
                self._due = time.monotonic() + _REPORT_EVERY_S
                if not self.stopped:
                    self._pipe.send(Progress(float(fraction), stage))

    def stop(self) -> None:
        """From now on no thread of the task writes to the pipe."""
        with self._lock:
            self.stopped = True


def main(descriptor: int) -> None:
    """The garbage collector is off until everything is imported."""
    _exit_with_parent()
    pipe = Connection(descriptor)
    settings: Settings
    settings, threads = pipe.recv()
    logs.configure(settings.log_level)
    runs: queue.SimpleQueue[tuple[RunTask, _ProgressReporter]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(pipe, runs), daemon=True).start()

    store = open_store(settings)
    for payload in get_args(get_args(JobPayload)[0]):
        pkgutil.resolve_name(payload.task)
    cluster_for(settings, "")  # Imports Dask.
    gc.freeze()
    gc.enable()
    os.nice(settings.job_nice)
    prefer_for_oom_kill()
    reuse_blocks(16 * MEGABYTE)  # What growing one tree needs.
    pipe.send(Ready())
    while True:
        run, reporter = runs.get()
        cluster = cluster_for(settings, run.job_id)
        task = TaskContext(store, run.folder, threads, reporter, cluster)
        result = _run_task(run, task, reporter)
        if cluster is not None:
            cluster.close()
        del task, cluster  # A cluster holds on to the job's table.
        reporter.stop()
        pipe.send(result)


def _run_task(
    run: RunTask, task: TaskContext, reporter: _ProgressReporter
) -> TaskOutput | Failure | RetryableFailure:
    logs.job_id.set(run.job_id)
    try:
        payload = run.payload.decode()
    except ValidationError:
        log.exception("Cannot read the job's payload")
        message = "This job was queued by another version of Covey. Submit it again."
        return Failure(code="unreadable_job", message=message)
    try:
        output: TaskOutput = pkgutil.resolve_name(payload.task)(payload, task)
    except (UnavailableError, DiskFullError) as error:
        log.warning("%s", error, exc_info=True)
        return RetryableFailure(Failure(code=error.code, message=error.detail))
    except CoveyError as error:
        return Failure(code=error.code, message=error.detail)
    except MemoryError:
        message = "The job ran out of memory. Use fewer rows or a smaller ensemble."
        return Failure(code="out_of_memory", message=message)
    except Exception:
        if not reporter.stopped:
            log.exception("The job failed")
        message = (
            "The job failed unexpectedly. The server's log has the cause, under "
            f"{run.job_id}."
        )
        return Failure(code="internal_error", message=message)
    return output


def _listen(
    pipe: Connection, runs: queue.SimpleQueue[tuple[RunTask, _ProgressReporter]]
) -> None:
    reporter = _ProgressReporter(pipe)
    try:
        while True:
            message = pipe.recv()
            reporter.stop()
            if isinstance(message, RunTask):
                reporter = _ProgressReporter(pipe)
                runs.put((message, reporter))
    except EOFError, OSError:
        pass  # The parent has gone.
    except Exception:
        log.exception("The worker could not read a message from its parent")
    os._exit(1)


def _exit_with_parent() -> None:
    """End when the parent does, and not before: it requeues our job first."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if sys.platform == "linux":
        # `_listen` notices too, but not while native code holds the interpreter.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
