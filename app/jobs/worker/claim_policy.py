"""Decides which jobs a server may start, by how many it is running."""

import threading

from app.db.queue import Attempt
from app.jobs.contracts.payloads import EncodedPayload
from app.services.attempts import Attempts


class ClaimPolicy:
    """Any job while fewer than `workers` run; then only a starved workspace's.

    A workspace is starved if it has jobs waiting and none running, on any server. The
    rule is the same for every slot, so extra slots never add to one workspace's share.
    """

    def __init__(self, attempts: Attempts, workers: int) -> None:
        self._attempts = attempts
        self._workers = workers
        self._lock = threading.Lock()
        self._running: set[Attempt] = set()

    @property
    def running(self) -> int:
        return len(self._running)

    @property
    def is_full(self) -> bool:
        return self.running >= self._workers

    def claim(self) -> tuple[Attempt, EncodedPayload] | None:
        with self._lock:
            if claimed := self._attempts.claim(only_starved=self.is_full):
                self._running.add(claimed[0])
            return claimed

    def release(self, attempt: Attempt) -> None:
        self._running.discard(attempt)
