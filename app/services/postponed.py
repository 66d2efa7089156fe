"""The attempts whose output did not fit on the disk, and when to repeat them.

Such an attempt gives up its slot but keeps its lease. So other jobs go on, and no
worker trains this one again only to find the same disk.
"""

import logging
from collections import Counter
from dataclasses import dataclass
from time import monotonic

from app.db import jobs, queue
from app.db.database import Connection
from app.db.queue import Attempt
from app.jobs.contracts.messages import Progress
from app.services.backend import Backend
from app.settings import MEGABYTE

log = logging.getLogger(__name__)

_WAITING = Progress(0, "waiting for disk space")
# Free space says nothing of a quota, or of a file that filled the disk for a moment.
# So a job is also repeated after a pause, which doubles each time.
_FIRST_PAUSE_S = 60
# This doubles too, or a disk whose free space wavers would have it retrained for ever.
_FIRST_GAIN_BYTES = MEGABYTE // 4


@dataclass(frozen=True)
class _Wait:
    """It ends with whichever comes first."""

    enough_free_bytes: int
    deadline: float


class PostponedAttempts:
    def __init__(self, backend: Backend) -> None:
        self._scratch = backend.store.scratch
        self._lease_s = backend.settings.job_lease_s
        self._waits: dict[Attempt, _Wait] = {}
        self._repeats: Counter[str] = Counter()

    def add(self, connection: Connection, attempt: Attempt) -> bool:
        """False if the attempt has lost its job."""
        log.warning("The job is waiting for disk space")
        factor = 2 ** self._repeats[attempt.job_id]
        self._repeats[attempt.job_id] += 1
        self._waits[attempt] = _Wait(
            self._scratch.free_bytes() + factor * _FIRST_GAIN_BYTES,
            monotonic() + factor * _FIRST_PAUSE_S,
        )
        return queue.renew(connection, attempt, self._lease_s, _WAITING)

    def requeue_or_renew(self, connection: Connection) -> None:
        for attempt, wait in self._waits.copy().items():
            # Forgotten only once its job has moved on, as this commit may yet fail.
            if not queue.renew(connection, attempt, self._lease_s, _WAITING):
                del self._waits[attempt]
            elif (
                self._scratch.free_bytes() >= wait.enough_free_bytes
                or monotonic() >= wait.deadline
            ):
                queue.requeue(connection, attempt, uncounted=True)


def is_postponed(connection: Connection, attempt: Attempt) -> bool:
    """Also true of one that another server postponed."""
    job = jobs.get(connection, attempt.workspace, attempt.job_id)
    return job.stage == _WAITING.stage
