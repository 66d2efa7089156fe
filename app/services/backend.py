"""The database and the store, and the steps that must keep the two in agreement."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from time import monotonic, sleep
from typing import Self

from app.db import folders, idempotency
from app.db.database import Connection, Database
from app.db.idempotency import IdempotentRequest
from app.db.migrate import migrate
from app.db.repository import Record
from app.errors import CoveyError
from app.settings import Settings
from app.storage.connect import open_store
from app.storage.store import Store

log = logging.getLogger(__name__)

# An upload's folder is safe from sweeps until this many leases after it is written.
_LEASES_RESERVED = 4
# A sweep leaves its deletions to go on by themselves after this long.
_SWEEP_S = 1
# One transaction of a long deletion, and the pause in which other writers get the lock.
_BATCH_ROWS = 200
_BATCH_S = 0.2
_PAUSE_S = 0.05

type Getter[R] = Callable[[Connection, str, str], R]


@dataclass(frozen=True)
class Backend:
    settings: Settings
    database: Database
    store: Store
    _deleting: threading.Lock = field(default_factory=threading.Lock, init=False)

    @classmethod
    def open(cls, settings: Settings) -> Self:
        database = Database(settings)
        migrate(database)
        return cls(settings, database, open_store(settings))

    def close(self) -> None:
        # A sweep's deletions would open the database again. A silent store's may still.
        if self._deleting.acquire(timeout=_SWEEP_S):
            self._deleting.release()
        self.database.close()

    def replay[R: Record](
        self, workspace: str, idempotent: IdempotentRequest | None, get: Getter[R]
    ) -> R | None:
        """What an earlier request with this idempotency key created, if any."""
        if idempotent is None:
            return None
        with self.database.reading() as connection:
            earlier = idempotency.created_id(connection, workspace, idempotent)
            return None if earlier is None else get(connection, workspace, earlier)

    def create_once[R: Record](
        self,
        workspace: str,
        idempotent: IdempotentRequest | None,
        get: Getter[R],
        add: Callable[[Connection], R],
        *,
        even_if_full: bool = False,
    ) -> R:
        """Commit `add`, unless a request with the same idempotency key already has."""
        with self.database.writing(workspace) as connection:
            if earlier := idempotency.created_id(connection, workspace, idempotent):
                return get(connection, workspace, earlier)
            if not even_if_full:
                self.database.require_room()
            created = add(connection)
            idempotency.add(connection, workspace, idempotent, created.id)
            return created

    def delete_in_batches(
        self,
        workspace: str,
        ids: Iterable[str],
        deletable: Callable[[Connection, list[str]], Container[str]],
        delete: Callable[[Connection, str], None],
    ) -> set[str]:
        """Delete in short transactions, each of which asks what is still `deletable`.

        Gives the ids that were deleted. Their folders are left for a sweep.
        """
        waiting, deleted = deque(ids), set()
        while waiting:
            with self.database.writing(workspace) as connection:
                batch = list(islice(waiting, _BATCH_ROWS))
                allowed = deletable(connection, batch)
                deadline = monotonic() + _BATCH_S
                for id in batch:
                    waiting.popleft()
                    if id in allowed:
                        delete(connection, id)
                        deleted.add(id)
                    if monotonic() > deadline:
                        break
            if waiting:
                sleep(_PAUSE_S)
        return deleted

    def publish(self, staging: Path, folder: str) -> None:
        """Store a folder, which a sweep deletes unless it soon gets an owner."""
        with self._reserving(folder):
            self.store.publish(staging, folder)

    def discard(self, folder: str) -> None:
        """Delete a folder that nothing owns. If that fails, a later sweep will."""
        try:
            self.store.delete(folder)
            with self.database.writing() as connection:
                folders.untrack(connection, folder)
        except CoveyError as error:
            log.warning("Left '%s' for a later sweep: %s", folder, error)

    def sweep(self) -> None:
        """Delete the files that crashes left behind, and expired idempotency keys."""
        self.store.scratch.sweep()
        with self.database.writing() as connection:
            idempotency.expire(connection)
            due = folders.mark_due_for_deletion(connection)
        # The caller also looks after leases, which a slow store must not hold up.
        if due and self._deleting.acquire(blocking=False):
            thread = threading.Thread(
                target=self._discard_all, args=(due,), daemon=True
            )
            thread.start()
            thread.join(_SWEEP_S)

    def _discard_all(self, due: list[str]) -> None:
        try:
            for folder in due:
                self.discard(folder)
        finally:
            self._deleting.release()

    @contextmanager
    def _reserving(self, folder: str) -> Iterator[None]:
        """Keep sweeps off a folder for as long as it takes to write."""
        lease_s = self.settings.job_lease_s
        seconds = _LEASES_RESERVED * lease_s
        written, renewed = threading.Event(), threading.Event()

        def renew() -> bool:
            renewed.set()
            with self.database.writing() as connection:
                return folders.extend(connection, folder, seconds)

        def keep_renewing() -> None:
            while not written.wait(lease_s):
                with suppress(CoveyError):
                    renew()

        with self.database.writing() as connection:
            folders.reserve(connection, folder, seconds)
        threading.Thread(target=keep_renewing, name="reserving", daemon=True).start()
        try:
            yield
        finally:
            written.set()
        # After a database outage a sweep may have come first, and missed later files.
        if renewed.is_set() and not renew():
            self.discard(folder)
