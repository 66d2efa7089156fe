"""The slots of one server, and the housekeeping that goes on beside them."""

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
    """With no slots it only keeps house."""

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
        # One ring for each job queued, so that just one idle slot goes to fetch it.
        self._bell = threading.BoundedSemaphore(slots)
        limits = ResourceLimits.of(backend.settings)
        self._slots = [
            Slot(self._attempts, limits, self._stopping, self._wait_for_work)
            for _ in range(slots)
        ]
        self._housekeeper = threading.Thread(
            target=self._keep_house, name="housekeeper", daemon=True
        )

    def start(self) -> None:
        signals = self._backend.database.signals
        signals.subscribe(JOB_QUEUED, self._ring)
        for slot in self._slots:
            signals.subscribe(JOB_ENDED, slot.on_job_ended)
            slot.start()
        self._housekeeper.start()

    @property
    def warmed(self) -> bool:
        return all(slot.warmed.is_set() for slot in self._slots)

    def close(self) -> None:
        """Hand the running jobs back, and end the worker processes."""
        self._stopping.set()
        for _ in self._slots:
            self._ring()
        for thread in (*self._slots, self._housekeeper):
            thread.join(_STOP_S)

    def _ring(self, _: str = "") -> None:
        with suppress(ValueError):  # Every slot has a ring waiting already.
            self._bell.release()

    def _wait_for_work(self) -> None:
        self._bell.acquire(timeout=_POLL_S)

    def _keep_house(self) -> None:
        lease_s = self._backend.settings.job_lease_s
        reap_at = sweep_at = monotonic()
        while True:
            try:
                if monotonic() >= sweep_at:
                    sweep_at = monotonic() + lease_s
                    self._backend.sweep()
                if monotonic() >= reap_at:
                    self._attempts.requeue_expired()
                else:
                    self._backend.database.check()
            except CoveyError as error:
                log.warning("Could not keep house: %s", error)
                # No one could renew a lease meanwhile, so give them the time to.
                reap_at = monotonic() + lease_s
            except Exception:
                log.exception("Could not keep house")
            if self._stopping.wait(_POLL_S):
                return
