"""The functions that are submitted to Dask.

The scheduler imports this module too, to unpickle them. So `worker`, which loads the
kernels, is imported only once a work unit runs.
"""

import logging
import pickle
import threading
import traceback

from app.errors import CoveyError
from app.jobs.dask.protocol import VERSION, SerializedWorkUnit

log = logging.getLogger(__name__)

_import_lock = threading.Lock()
_has_run = threading.Event()


def run_work_unit(sender_version: str, unit: SerializedWorkUnit) -> bytes:
    """The pickled results or error. Whatever Dask raises is then its own failure."""
    try:
        if sender_version != VERSION:
            raise CoveyError(
                "cluster_mismatch",
                f"A Dask worker has Covey {VERSION}, and this server {sender_version}. "
                "Install the same version on both.",
            )
        with _import_lock:
            from app.jobs.dask import worker
        _has_run.set()
        return worker.run(unit)
    except (CoveyError, MemoryError) as error:
        return pickle.dumps(error)
    except Exception:
        log.exception("A work unit failed")
        return pickle.dumps(RuntimeError(f"On a Dask worker: {traceback.format_exc()}"))


def release_job(job: str) -> None:
    """Free a job's data. This runs on the worker's event loop, so must not be slow."""
    if _has_run.is_set():
        from app.jobs.dask import worker

        worker.release_job(job)
