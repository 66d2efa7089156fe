"""Watches one attempt as it runs: its lease, its progress and its limits."""

import logging
import math
import threading
from contextlib import suppress
from time import monotonic

from app.db.queue import Attempt
from app.errors import CoveyError
from app.jobs.contracts.messages import (
    Failure,
    Progress,
    RetryableFailure,
    RunTask,
    Stop,
)
from app.jobs.contracts.payloads import EncodedPayload, TaskOutput
from app.jobs.worker.child import ChildDiedError, ChildProcess
from app.services.attempts import Attempts
from app.settings import MEGABYTE

log = logging.getLogger(__name__)

_TICK_S = 0.05
_HEARTBEAT_S = 0.4
# A task that stops by itself within this time spares its process a cold start.
_GRACE_S = 0.8

AttemptResult = TaskOutput | Failure | RetryableFailure | None


class AttemptSupervisor:
    """Sends a job to a worker process, and stops it on a cancel or past a limit."""

    def __init__(
        self,
        attempts: Attempts,
        attempt: Attempt,
        child: ChildProcess,
        memory_bytes: int,
    ) -> None:
        self.attempt = attempt
        self._attempts = attempts
        self._child = child
        self._memory_bytes = memory_bytes
        self._progress = Progress(0, "starting")
        self._started = monotonic()
        self._heartbeat_due = self._started + _HEARTBEAT_S

    def run(self, payload: EncodedPayload, stopping: threading.Event) -> AttemptResult:
        """How the attempt ended: None if it lost its job, or the server is stopping.

        Afterwards the child is either idle or dead.
        """
        self._child.send(RunTask(self.attempt.job_id, payload, self.attempt.token))
        try:
            return self._watch(stopping)
        except ChildDiedError as error:
            if stopping.is_set():
                return None
            message = f"The job's worker {error}. Try fewer rows or a smaller ensemble."
            return RetryableFailure(Failure(code="worker_died", message=message))

    def check_now(self) -> None:
        """Bring the next heartbeat forward: the job may have been cancelled."""
        self._heartbeat_due = 0

    def _watch(self, stopping: threading.Event) -> AttemptResult:
        while not stopping.is_set():
            message = self._child.receive(_TICK_S)
            if failure := self._past_time_limit():
                if not isinstance(message, TaskOutput | Failure | RetryableFailure):
                    self._interrupt()
                return failure
            if isinstance(message, TaskOutput | Failure | RetryableFailure):
                return message
            if isinstance(message, Progress):
                fraction = min(max(self._progress.fraction, message.fraction), 1)
                self._progress = Progress(fraction, message.stage)
            if failure := self._past_memory_limit():
                self._child.kill()
                return failure
            if not self._heartbeat():
                self._interrupt()
                return None
        self._child.kill()
        return None

    def _heartbeat(self) -> bool:
        """Renew the lease if that is due. False if the attempt has lost its job."""
        if monotonic() < self._heartbeat_due:
            return True
        self._heartbeat_due = monotonic() + _HEARTBEAT_S
        try:
            return self._attempts.renew(self.attempt, self._progress)
        except CoveyError as error:
            # The work goes on: the token decides at the end whether it counts.
            log.warning("Could not renew the lease: %s", error)
            return True

    def _interrupt(self) -> None:
        self._child.send(Stop())
        deadline = monotonic() + _GRACE_S
        with suppress(ChildDiedError):
            while monotonic() < deadline:
                if isinstance(
                    self._child.receive(_TICK_S),
                    TaskOutput | Failure | RetryableFailure,
                ):
                    return
        self._child.kill()

    def _past_time_limit(self) -> Failure | None:
        own = self.attempt.time_limit_s or math.inf
        most = self._attempts.backend.settings.job_time_limit_s
        if monotonic() - self._started <= min(own, most):
            return None
        message = (
            f"The job ran past its time limit of {own:,g} s. Ask for less work, or "
            f"raise 'time_limit_s', up to the server's limit of {most:,g} s."
            if own < most
            else f"The job ran past the server's time limit of {most:,g} s. Ask for "
            "less work, or have its operator raise COVEY_JOB_TIME_LIMIT_S."
        )
        return Failure(code="time_limit", message=message)

    def _past_memory_limit(self) -> Failure | None:
        if self._child.memory_bytes() <= self._memory_bytes:
            return None
        limit = self._memory_bytes // MEGABYTE
        return Failure(
            code="out_of_memory",
            message=f"The job ran out of memory: it may use {limit:,} MB. Use fewer "
            "rows or columns or a smaller ensemble, or have the server's operator "
            "raise COVEY_JOB_MEMORY_MB.",
        )
