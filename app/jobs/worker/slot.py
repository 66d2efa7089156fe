"""A slot: one thread, with one warm process, that runs one job after another."""

import logging
import threading
from collections.abc import Callable
from time import monotonic

from app.db.queue import Attempt
from app.errors import CoveyError
from app.jobs.contracts.messages import Failure, RetryableFailure
from app.jobs.contracts.payloads import EncodedPayload
from app.jobs.worker.child import ChildProcess
from app.jobs.worker.claim_policy import ClaimPolicy
from app.jobs.worker.supervisor import AttemptResult, AttemptSupervisor
from app.runtime import logs
from app.runtime.resource_limits import ResourceLimits
from app.services.attempts import Attempts

log = logging.getLogger(__name__)

_RETRY_S = 1
# A process that holds on to this share of a job's memory while idle is replaced, so
# that memory left over from one job is not counted against the next.
_MAX_IDLE_MEMORY_SHARE = 0.5


class Slot(threading.Thread):
    def __init__(
        self,
        attempts: Attempts,
        policy: ClaimPolicy,
        limits: ResourceLimits,
        stopping: threading.Event,
        wait_for_work: Callable[[], None],
    ) -> None:
        super().__init__(name="slot", daemon=True)
        self._attempts = attempts
        self._policy = policy
        self._limits = limits
        self._stopping = stopping
        self._wait_for_work = wait_for_work
        self._current: AttemptSupervisor | None = None
        self.warmed = threading.Event()

    def on_job_ended(self, job_id: str) -> None:
        if (current := self._current) and current.attempt.job_id == job_id:
            current.check_now()

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                child = ChildProcess(
                    self._attempts.backend.settings, self._limits.threads
                )
                try:
                    self._serve(child)
                finally:
                    child.kill()
            except Exception:
                log.exception("A worker failed, and will be replaced")
                self._stopping.wait(_RETRY_S)

    def _serve(self, child: ChildProcess) -> None:
        """Run jobs until the child dies, keeps too much memory, or the server stops."""
        while child.receive(timeout=0.1) is None:
            if self._stopping.is_set():
                return
        self.warmed.set()
        baseline = child.memory_bytes()
        max_idle_bytes = (
            baseline + (self._limits.memory_bytes - baseline) * _MAX_IDLE_MEMORY_SHARE
        )
        while child.alive and not self._stopping.is_set():
            try:
                claimed = self._policy.claim()
            except CoveyError as error:
                log.warning("Could not look for jobs: %s", error)
                claimed = None
            if claimed is None:
                self._wait_for_work()
                continue
            self._run_attempt(*claimed, child)
            if child.memory_bytes() > max_idle_bytes:
                return

    def _run_attempt(
        self, attempt: Attempt, payload: EncodedPayload, child: ChildProcess
    ) -> None:
        context = logs.job_id.set(attempt.job_id)
        started = monotonic()
        memory = self._limits.memory_bytes
        self._current = AttemptSupervisor(self._attempts, attempt, child, memory)
        try:
            result = self._current.run(payload, self._stopping)
            # An outage is not the job's fault, so it costs the job no attempt.
            outage = (
                isinstance(result, RetryableFailure)
                and not self._attempts.store_is_writable()
            )
            owned = self._finish(attempt, None if outage else result)
            fields = {
                "kind": payload.kind,
                "attempt": attempt.number,
                "ending": _describe(result) if owned else "superseded",
                "seconds": round(monotonic() - started, 3),
            }
            log.info("attempt", extra=fields)
        finally:
            self._current = None
            self._policy.release(attempt)
            logs.job_id.reset(context)
        while outage and not self._stopping.wait(_RETRY_S):
            outage = not self._attempts.store_is_writable()

    def _finish(self, attempt: Attempt, result: AttemptResult) -> bool:
        """Record the result. Retries through a database outage, to lose no work."""
        while True:
            try:
                return self._attempts.finish(attempt, result)
            except CoveyError as error:
                log.warning("Could not record the job's end yet: %s", error)
                if self._stopping.wait(_RETRY_S):
                    return False


def _describe(result: AttemptResult) -> str:
    match result:
        case None:
            return "handed_back"
        case Failure(code=code) | RetryableFailure(failure=Failure(code=code)):
            return code
        case _:
            return "succeeded"
