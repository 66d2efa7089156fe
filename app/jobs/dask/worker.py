"""Runs work units on a Dask worker. `--preload` this module for a warm start."""

import logging
import threading
import time
import weakref
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

from distributed import get_worker
from threadpoolctl import threadpool_limits

from app.errors import CoveyError
from app.jobs.dask.cancellation import is_cancelled
from app.jobs.dask.protocol import PROGRESS_TOPIC, SerializedWorkUnit
from app.jobs.dask.references import References
from app.ml.context import WorkUnit
from app.settings import Settings
from app.storage.connect import open_store

log = logging.getLogger("distributed.covey")  # Dask prints only its own loggers.

_REPORT_EVERY_S = 0.25
# How long a job's data outlives its last work unit, if `release_job` is never called.
_RETENTION_S = 120

# Load the training libraries and kernels now, rather than during the first job.
import_module("app.ml.fitting")
# As in a local worker process. Sums depend on the number of threads that add them.
threadpool_limits(1, "blas")


class _SharedValues:
    """One job's shared values, each opened when a work unit first refers to it."""

    def __init__(self, job: str, storage_url: str) -> None:
        self.openers: tuple[bytes, ...] = ()
        self.references = References()
        self._job, self._storage_url = job, storage_url
        self._opened: set[int] = set()
        self._lock = threading.RLock()
        self._files = ExitStack()
        weakref.finalize(self, self._files.close)

    def open(self, number: int) -> None:
        with self._lock:
            if number in self._opened:
                return
            opener = self.references.loads(self.openers[number], self.open)
            cache = Path(get_worker().local_directory) / "covey"
            try:
                settings = Settings(storage_url=self._storage_url, data_dir=cache)
                value = self._files.enter_context(opener(open_store(settings)))
            except (CoveyError, OSError) as error:
                if isinstance(error, CoveyError) and error.code != "file_missing":
                    raise
                raise CoveyError(
                    "cluster_storage",
                    "A Dask worker cannot read the job's files. Every worker needs the "
                    "server's storage: the same bucket, or a folder at the same path.",
                ) from error
            self.references.add(number, value)
            self._opened.add(number)
            log.info("Loaded %s for %s", type(value).__name__, self._job)


_lock = threading.Lock()
# Only running units and the timers keep a job's shared values alive.
_shared_by_job: weakref.WeakValueDictionary[str, _SharedValues] = (
    weakref.WeakValueDictionary()
)
_timers: dict[str, tuple[threading.Timer, _SharedValues]] = {}


def run(unit: SerializedWorkUnit) -> bytes:
    with _lock:
        shared = _shared_by_job.get(unit.job) or _SharedValues(
            unit.job, unit.storage_url
        )
        _shared_by_job[unit.job] = shared
        shared.openers = max(shared.openers, unit.openers, key=len)
    references = shared.references
    function = references.loads(zlib.decompress(unit.function), shared.open)
    work_unit: WorkUnit = references.loads(unit.work_unit, shared.open)
    results = references.dumps(work_unit.run(function, _progress_reporter()))
    timer = threading.Timer(_RETENTION_S, release_job, [unit.job])
    timer.daemon = True
    release_job(unit.job)
    with _lock:
        _timers[unit.job] = timer, shared
    timer.start()
    return results


def release_job(job: str) -> None:
    """Free a job's shared values, as soon as no running unit uses them."""
    with _lock:
        if job in _timers:
            _timers.pop(job)[0].cancel()


def _progress_reporter() -> Callable[[float], None]:
    """A callback that publishes the unit's progress, or raises if it is cancelled."""
    worker = get_worker()
    key = worker.get_current_task()
    due = time.monotonic() + _REPORT_EVERY_S

    def report(fraction: float) -> None:
        nonlocal due
        if is_cancelled(key):
            raise CoveyError("cancelled", "The work unit was cancelled.")
        if time.monotonic() >= due:
            due = time.monotonic() + _REPORT_EVERY_S
            worker.log_event(PROGRESS_TOPIC, {"key": key, "fraction": float(fraction)})

    return report
