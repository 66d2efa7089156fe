"""Transactions on SQLite: one writer at a time, who waits only so long."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from app.db import failures
from app.db.headroom import Headroom
from app.db.signals import Channel, FifoChannel
from app.errors import CoveyError
from app.runtime.circuit_breaker import CircuitBreaker
from app.storage.privacy import make_private

# How long a writer waits for another process, and for the writers of its own.
_BUSY_S = 10
_QUEUE_S = 20
_LOCKED = "The database is locked by another writer. Try again shortly."


class Sqlite:
    def __init__(self, url: sa.URL) -> None:
        self._file = Path(str(url.database)).resolve()
        _make_files_private(self._file)
        self._headroom = Headroom(self._file)
        self._headroom.before_opening()
        self.engine = sa.create_engine(
            url,
            connect_args={"timeout": _BUSY_S, "isolation_level": None},
            max_overflow=-1,
            hide_parameters=True,
        )
        sa.event.listen(self.engine, "connect", _configure)
        self.channel: Channel = FifoChannel(f"{url.database}-signals")
        # SQLite makes a second writer sleep and retry; a lock hands over at once.
        self._writer = threading.Lock()
        self._breaker = CircuitBreaker(self._is_unlocked, failures.CODE, _LOCKED)

    def reading(self) -> AbstractContextManager[Connection]:
        return self.engine.connect()

    @contextmanager
    def snapshot(self, patience_s: float) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def writing(
        self, lock_key: str | None, patience_s: float | None
    ) -> Iterator[Connection]:
        self._breaker.admit()
        if not self._writer.acquire(timeout=patience_s or _QUEUE_S):
            raise self._breaker.trip()
        try:
            self._breaker.require_closed()
            with self.engine.begin() as connection:
                driver: Any = connection.connection.driver_connection
                self._headroom.before_writing(driver)
                with _waiting_for_locks(driver, patience_s or _BUSY_S):
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                self._headroom.replenish()
                yield connection
        except sa.exc.OperationalError as error:
            if _is_busy(error.orig):
                raise self._breaker.trip() from error
            raise
        finally:
            self._writer.release()

    def is_full(self) -> bool:
        return self._headroom.is_disk_full()

    def explain(self, error: BaseException) -> CoveyError:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            return failures.disk_full()
        if _is_busy(error):
            return failures.unavailable(_LOCKED)
        return failures.unavailable("The database's file cannot be read or written.")

    def _is_unlocked(self) -> bool:
        try:
            with closing(sqlite3.connect(self._file, timeout=_BUSY_S)) as probe:
                probe.execute("BEGIN IMMEDIATE")
        except sqlite3.Error as error:
            return not _is_busy(error)
        return True


def _configure(connection: sqlite3.Connection, _: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


@contextmanager
def _waiting_for_locks(
    connection: sqlite3.Connection, seconds: float
) -> Iterator[None]:
    connection.execute(f"PRAGMA busy_timeout={seconds * 1000:.0f}")
    try:
        yield
    finally:
        connection.execute(f"PRAGMA busy_timeout={_BUSY_S * 1000:.0f}")


def _is_busy(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def _make_files_private(database: Path) -> None:
    """SQLite gives the files that it adds later the mode of the database."""
    # Never open one that exists: closing it would drop this process's locks on it.
    with suppress(OSError):
        database.touch(0o600, exist_ok=False)
    for suffix in ("", "-wal", "-shm", "-signals"):
        make_private(Path(f"{database}{suffix}"))
