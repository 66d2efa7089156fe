"""Connections and transactions, with the same guarantees on SQLite and Postgres."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from sqlalchemy import Connection

from app.db import failures
from app.db.postgres import Postgres
from app.db.signals import Signals
from app.db.sqlite import Sqlite
from app.errors import CoveyError
from app.settings import Settings

__all__ = ["Connection", "Database", "signal_on_commit"]

# How long one statement of a migration, backup or restore may take.
_LONG_RUNNING_S = 3600


class Database:
    """Every call has a deadline, and raises UnavailableError when it has passed."""

    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._dialect = Sqlite(url) if url.drivername == "sqlite" else Postgres(url)
        self.signals = Signals(self._dialect.channel)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._translating_errors(), self._dialect.reading() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Every query sees the database as the first one did. Writers carry on."""
        with (
            self._translating_errors(),
            self._dialect.snapshot(_LONG_RUNNING_S) as connection,
        ):
            yield connection

    @contextmanager
    def writing(
        self, lock_key: str | None = None, *, long_running: bool = False
    ) -> Iterator[Connection]:
        """One transaction. Those that name the same `lock_key` run one after another.

        Services pass their workspace, so that their checks still hold at the commit.
        """
        topics: list[str] = []
        patience_s = _LONG_RUNNING_S if long_running else None
        with (
            self._translating_errors(),
            self._dialect.writing(lock_key, patience_s) as connection,
        ):
            connection.info["topics"] = topics
            yield connection
        # Sorted, so that CATALOG_CHANGED (a new model) arrives before JOB_ENDED.
        self.signals.publish(sorted(set(topics)))

    def require_room(self) -> None:
        """Call before adding rows: the last of a disk is kept for deleting them."""
        if self._dialect.is_full():
            raise failures.disk_full()

    def check(self) -> None:
        with self.reading() as connection:
            connection.exec_driver_sql("SELECT 1")

    def close(self) -> None:
        self.signals.close()
        self._dialect.engine.dispose()

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (
            sa.exc.OperationalError,
            sa.exc.InterfaceError,
            sa.exc.InternalError,
            sa.exc.TimeoutError,
        ) as error:
            raise self._dialect.explain(getattr(error, "orig", error)) from error


def signal_on_commit(connection: Connection, topic: str) -> None:
    """Signal `topic` to every process, if and when this transaction commits."""
    connection.info["topics"].append(topic)


def _url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        return sa.URL.create("sqlite", database=str(settings.database_file))
    try:
        url = sa.make_url(settings.database_url.get_secret_value())
        if url.get_backend_name() in ("postgres", "postgresql"):
            return url.set(drivername="postgresql+psycopg")
        if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
            return url
    except sa.exc.ArgumentError, ValueError:
        pass
    raise CoveyError(
        "invalid_setting",
        "COVEY_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/DATABASE or "
        "sqlite:///FILE.",
    )
