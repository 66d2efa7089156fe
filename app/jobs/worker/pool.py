"""A server's job slots, and the thread that requeues lost jobs and sweeps storage."""

import logging
import threading
from contextlib import suppress
from importlib.util import find_spec
from time import monotonic

from app.db.signals import JOB_ENDED, JOB_QUEUED
from app.errors import CoveyError
from app.jobs.worker.slot import Slot
from app.runtime.resource_limits import ResourceLimits
from app.services.attempts import Attempts
from app.services.backend import Backend

log = logging.getLogger(__name__)

_POLL_S = 1
_STOP_S = 10


class WorkerPool:
    """Runs up to `slots` jobs at once. With no slots it only does the maintenance."""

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
        limits = ResourceLimits.of(backend.settings)
        self._slots = [
            Slot(self._attempts, limits, self._stopping, self._wait_for_work)
            for _ in range(slots)
        ]
        self._maintenance = threading.Thread(
            target=self._run_maintenance, name="maintenance", daemon=True
        )

    def start(self) -> None:
        signals = self._backend.database.signals
        signals.subscribe(JOB_QUEUED, self._wake_one_slot)
        for slot in self._slots:
            signals.subscribe(JOB_ENDED, slot.on_job_ended)
            slot.start()
        self._maintenance.start()

    @property
    def warmed(self) -> bool:
        return all(slot.warmed.is_set() for slot in self._slots)

    def close(self) -> None:
        """Requeue the running jobs, and end the worker processes."""
        self._stopping.set()
        for _ in self._slots:
            self._wake_one_slot()
        for thread in (*self._slots, self._maintenance):
            thread.join(_STOP_S)

    def _wake_one_slot(self, _: str = "") -> None:
        with suppress(ValueError):  # Every slot has a wake-up pending already.
            self._wakeups.release()

    def _wait_for_work(self) -> None:
        self._wakeups.acquire(timeout=_POLL_S)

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
