"""Connections and transactions, with the same guarantees on SQLite and Postgres."""

import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from app.db.signals import Channel, FifoChannel, PostgresChannel, Signals
from app.errors import CoveyError, DiskFullError, UnavailableError
from app.settings import Settings

__all__ = ["Connection", "Database", "signal_on_commit"]

_ADVISORY_LOCK = sa.text("SELECT pg_advisory_xact_lock(:lock_key)")
_POSTGRES_DISK_FULL = "53100"


class Database:
    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._sqlite = url.get_backend_name() == "sqlite"
        channel: Channel
        if self._sqlite:
            self._engine = _sqlite_engine(url)
            channel = FifoChannel(f"{url.database}-signals")
        else:
            self._engine = _postgres_engine(url)
            channel = PostgresChannel(self._engine)
        self.signals = Signals(channel)
        # SQLite makes a second writer sleep and retry; a lock hands over at once.
        self._writer: AbstractContextManager[Any] = (
            threading.Lock() if self._sqlite else nullcontext()
        )

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with _translating_errors(), self._engine.connect() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Every query sees the database as the first one did. Writers carry on."""
        with self.reading() as connection:
            if self._sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def writing(self, lock_key: str | None = None) -> Iterator[Connection]:
        """One transaction. Those that name the same `lock_key` run one after another.

        Services pass their workspace, so that their checks still hold at the commit.
        """
        topics: list[str] = []
        with _translating_errors(), self._writer, self._engine.begin() as connection:
            connection.info["topics"] = topics
            if self._sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif lock_key is not None:
                connection.execute(
                    _ADVISORY_LOCK, {"lock_key": zlib.crc32(lock_key.encode())}
                )
            yield connection
        # Sorted, so that CATALOG_CHANGED (a new model) arrives before JOB_ENDED.
        self.signals.publish(sorted(set(topics)))

    def check(self) -> None:
        with self.reading() as connection:
            connection.exec_driver_sql("SELECT 1")

    def close(self) -> None:
        self.signals.close()
        self._engine.dispose()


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


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    engine = sa.create_engine(
        url,
        connect_args={"timeout": 30, "isolation_level": None},
        max_overflow=-1,
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgres_engine(url: sa.URL) -> sa.Engine:
    timeouts = {"connect_timeout": "5", "tcp_user_timeout": "15000"}
    engine = sa.create_engine(
        url.update_query_dict({**timeouts, **url.query}),
        pool_pre_ping=True,
        pool_timeout=10,
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # A frozen process must not keep its locks for ever.
        connection.execute("SET idle_in_transaction_session_timeout = '30s'")
        connection.commit()

    return engine


@contextmanager
def _translating_errors() -> Iterator[None]:
    try:
        yield
    except (
        sa.exc.OperationalError,
        sa.exc.InterfaceError,
        sa.exc.InternalError,
        sa.exc.TimeoutError,
    ) as error:
        cause = getattr(error, "orig", None)
        if (
            getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
            or getattr(cause, "sqlstate", None) == _POSTGRES_DISK_FULL
        ):
            detail = "The database's disk is full. Free some space, then try again."
            raise DiskFullError("disk_full", detail) from error
        detail = "The database cannot be reached. Try again shortly."
        raise UnavailableError("database_unavailable", detail) from error
