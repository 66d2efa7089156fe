"""The database and the store, and the steps that must keep the two in agreement."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from app.db import folders, receipts
from app.db.database import Connection, Database
from app.db.migrate import migrate
from app.db.owned import R
from app.db.receipts import Receipt
from app.errors import CoveyError
from app.settings import Settings
from app.storage.connect import open_store
from app.storage.store import Store

log = logging.getLogger(__name__)

Getter = Callable[[Connection, str, str], R]


@dataclass(frozen=True)
class Backend:
    settings: Settings
    database: Database
    store: Store

    @classmethod
    def open(cls, settings: Settings) -> Self:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        database = Database(settings)
        migrate(database)
        return cls(settings, database, open_store(settings))

    def close(self) -> None:
        self.database.close()

    def replay(
        self, workspace: str, receipt: Receipt | None, get: Getter[R]
    ) -> R | None:
        """What this very request has created before, if it has."""
        if receipt is None:
            return None
        with self.database.reading() as connection:
            earlier = receipts.created_id(connection, workspace, receipt)
            return None if earlier is None else get(connection, workspace, earlier)

    def create_once(
        self,
        workspace: str,
        receipt: Receipt | None,
        get: Getter[R],
        add: Callable[[Connection], R],
    ) -> R:
        """Commit `add`, unless a twin of this request has got there first."""
        with self.database.writing(workspace) as connection:
            if earlier := receipts.created_id(connection, workspace, receipt):
                return get(connection, workspace, earlier)
            created = add(connection)
            receipts.add(connection, workspace, receipt, created.id)
            return created

    def discard(self, folder: str) -> None:
        """Delete a folder that nothing owns. If that fails, a later sweep will do it."""
        try:
            self.store.delete(folder)
            with self.database.writing() as connection:
                folders.strike_off(connection, folder)
        except CoveyError as error:
            log.warning("Left '%s' for a later sweep: %s", folder, error)

    def sweep(self) -> None:
        """Clear away whatever crashes have left behind, and expired receipts."""
        self.store.scratch.sweep()
        with self.database.writing() as connection:
            receipts.expire(connection)
            due = folders.due(connection)
        for folder in due:
            self.discard(folder)
