"""The functions that Dask is given.

The scheduler imports this module too, so it leaves the kernels to the workers.
"""

import importlib
import logging
import pickle
import threading
import traceback
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

from app.errors import CoveyError

log = logging.getLogger(__name__)

PROGRESS_TOPIC = "covey-progress"
VERSION = version("covey")

_importing = threading.Lock()


@dataclass(frozen=True)
class SerializedWorkUnit:
    """A piece on its way to a worker. The bytes are pickles made by `References`."""

    job: str
    storage_url: str
    openers: tuple[bytes, ...]  # for each shared value, a way to open it
    function: bytes  # compressed
    piece: bytes


def run_work_unit(sender_version: str, unit: SerializedWorkUnit) -> bytes:
    """The pickled results, or the pickled error: so all that Dask raises is its own."""
    try:
        if sender_version != VERSION:
            raise CoveyError(
                "cluster_mismatch",
                f"A Dask worker has Covey {VERSION}, and this server {sender_version}. "
                "Install the same version on both.",
            )
        with _importing:
            worker = _worker()
        results: bytes = worker.run(unit)
    except (CoveyError, MemoryError) as error:
        return pickle.dumps(error)
    except Exception:
        log.exception("A piece failed")
        return pickle.dumps(RuntimeError(f"On a Dask worker: {traceback.format_exc()}"))
    return results


def release_job(job: str) -> None:
    if _worker.cache_info().currsize:
        _worker().release_job(job)


@cache
def _worker() -> Any:
    return importlib.import_module("app.jobs.dask.worker")
