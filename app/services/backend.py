"""The database and the store, and the steps that must keep the two in agreement."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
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

# An upload's folder is safe from sweeps for a few leases, plus the time that writing
# it takes at this rate.
_LEASES_TO_WRITE = 4
_SLOWEST_BYTES_PER_S = 100_000

type Getter[R] = Callable[[Connection, str, str], R]


@dataclass(frozen=True)
class Backend:
    settings: Settings
    database: Database
    store: Store

    @classmethod
    def open(cls, settings: Settings) -> Self:
        database = Database(settings)
        migrate(database)
        return cls(settings, database, open_store(settings))

    def close(self) -> None:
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
    ) -> R:
        """Commit `add`, unless a request with the same idempotency key already has."""
        with self.database.writing(workspace) as connection:
            if earlier := idempotency.created_id(connection, workspace, idempotent):
                return get(connection, workspace, earlier)
            created = add(connection)
            idempotency.add(connection, workspace, idempotent, created.id)
            return created

    def publish(self, staging: Path, folder: str) -> None:
        """Store a folder, which a sweep deletes unless it soon gets an owner."""
        size = sum(path.stat().st_size for path in staging.iterdir())
        seconds = _LEASES_TO_WRITE * self.settings.job_lease_s
        with self.database.writing() as connection:
            folders.reserve(connection, folder, seconds + size / _SLOWEST_BYTES_PER_S)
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
        for folder in due:
            self.discard(folder)
