"""A server's job slots, and the threads that add slots, requeue jobs and sweep."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from time import monotonic

from app.db.signals import JOB_ENDED, JOB_QUEUED
from app.errors import CoveyError
from app.jobs.worker.claim_policy import ClaimPolicy
from app.jobs.worker.slot import Slot
from app.runtime.resource_limits import ResourceLimits
from app.services.attempts import Attempts
from app.services.backend import Backend

log = logging.getLogger(__name__)

_POLL_S = 1
_STOP_S = 10


class WorkerPool:
    """Runs up to `slots` jobs at once. With no slots it only does the maintenance.

    So that long jobs cannot shut a workspace out, one that has nothing running gets an
    extra slot, which ends as soon as it finds no job that it may start.
    """

    def __init__(self, backend: Backend, slots: int) -> None:
        if slots and backend.settings.dask_scheduler and not find_spec("distributed"):
            raise CoveyError(
                "missing_extra",
                "COVEY_DASK_SCHEDULER needs Covey's 'cluster' extra: "
                "pip install '.[cluster]'",
            )
        self._backend = backend
        self._attempts = Attempts(backend)
        self._stopping = threading.Event()
        # Released once for each queued job, so that only one idle slot claims it.
        self._wakeups = threading.BoundedSemaphore(slots)
        self._limits = ResourceLimits.of(backend.settings)
        self._policy = ClaimPolicy(self._attempts, slots)
        self._slots = [
            self._new_slot(self._stopping, self._wait_for_work) for _ in range(slots)
        ]
        self._extra_slots: list[Slot] = []
        self._maintenance = threading.Thread(
            target=self._run_maintenance, name="maintenance", daemon=True
        )
        # Not part of the maintenance, which a slow store can hold up.
        self._scaling = threading.Thread(
            target=self._run_scaling, name="scaling", daemon=True
        )

    def start(self) -> None:
        signals = self._backend.database.signals
        signals.subscribe(JOB_QUEUED, self._wake_one_slot)
        signals.subscribe(JOB_ENDED, self._on_job_ended)
        for thread in (*self._slots, self._maintenance, self._scaling):
            thread.start()

    @property
    def warmed(self) -> bool:
        return all(slot.warmed.is_set() for slot in self._slots)

    def close(self) -> None:
        """Requeue the running jobs, and end the worker processes."""
        self._stopping.set()
        for _ in self._slots:
            self._wake_one_slot()
        self._scaling.join(_STOP_S)
        for slot in self._extra_slots:
            slot.stop()
        for thread in (*self._slots, *self._extra_slots, self._maintenance):
            thread.join(_STOP_S)

    def _new_slot(
        self, stopping: threading.Event, when_idle: Callable[[], None]
    ) -> Slot:
        return Slot(self._attempts, self._policy, self._limits, stopping, when_idle)

    def _on_job_ended(self, job_id: str) -> None:
        for slot in (*self._slots, *self._extra_slots):
            slot.on_job_ended(job_id)

    def _wake_one_slot(self, _: str = "") -> None:
        with suppress(ValueError):  # Every slot has a wake-up pending already.
            self._wakeups.release()

    def _wait_for_work(self) -> None:
        self._wakeups.acquire(timeout=_POLL_S)

    def _run_scaling(self) -> None:
        starved: set[str] = set()
        while self._slots and not self._stopping.wait(_POLL_S):
            earlier, starved = starved, set()
            try:
                if self._policy.is_full:
                    starved = self._attempts.starved()
                # A process takes seconds to start, so first give other servers, and
                # slots whose jobs are short, one poll's time to take the job.
                self._add_slots_for(len(starved & earlier))
            except CoveyError as error:
                log.warning("Could not look for starved workspaces: %s", error)
            except Exception:
                log.exception("Could not add a slot")

    def _add_slots_for(self, jobs: int) -> None:
        self._extra_slots = [slot for slot in self._extra_slots if slot.is_alive()]
        free = len(self._slots) + len(self._extra_slots) - self._policy.running
        room = self._backend.settings.extra_workers - len(self._extra_slots)
        for _ in range(min(jobs - free, room)):
            stopping = threading.Event()
            slot = self._new_slot(stopping, when_idle=stopping.set)
            slot.start()
            self._extra_slots.append(slot)

    def _run_maintenance(self) -> None:
        lease_s = self._backend.settings.job_lease_s
        requeue_at = sweep_at = monotonic()
        while True:
            try:
                if monotonic() >= sweep_at:
                    sweep_at = monotonic() + lease_s
                    self._backend.sweep()
                if monotonic() >= requeue_at:
                    self._attempts.requeue_expired()
                else:
                    self._backend.database.check()
            except CoveyError as error:
                log.warning("Maintenance failed: %s", error)
                # No lease could be renewed during the outage, so allow time for that.
                requeue_at = monotonic() + lease_s
            except Exception:
                log.exception("Maintenance failed")
            if self._stopping.wait(_POLL_S):
                return
