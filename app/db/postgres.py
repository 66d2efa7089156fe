"""Transactions on Postgres, with deadlines that hold even if the server is frozen.

Nothing outlasts a transaction (no prepared statement, setting or lock), so a pooler
such as PgBouncer may run each one on another server connection.
"""

import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from time import monotonic
from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg.abc import PQGen
from psycopg.errors import ConnectionTimeout, DiskFull, QueryCanceled
from sqlalchemy import Connection

from app.db import failures
from app.db.signals import Channel, PostgresChannel
from app.errors import CoveyError
from app.runtime.circuit_breaker import CircuitBreaker

# A call that has heard nothing for _QUIET_S asks whether a new connection gets an
# answer in _PROBE_S. While one does, the server is only slow, and gets _SLOW_S.
_QUIET_S = 1
_PROBE_S = 5
_SLOW_S = 30

_ADVISORY_LOCK = sa.text("SELECT pg_advisory_xact_lock(:lock_key)")
# A frozen client must not keep its locks for ever.
_LIMIT_IDLING = "SET LOCAL idle_in_transaction_session_timeout = '30s'"

_NO_ANSWER = "The database does not answer. Try again shortly."
_BUSY = "The database is too busy to answer in time. Try again shortly."
# libpq gives a refused connection no SQLSTATE: only Postgres's or PgBouncer's words.
_REFUSALS = {
    r"authentication failed|no password supplied|role .* does not exist|no such user": (
        "The database refused the user name or password in COVEY_DATABASE_URL."
    ),
    r"database .* does not exist|no such database": (
        "The database that COVEY_DATABASE_URL names does not exist."
    ),
    r"too many (clients|connections)|connection slots|no more connections": (
        "The database has too many connections. Try again shortly."
    ),
    r"pg_hba\.conf|permission denied for database": (
        "The database denies access to the user in COVEY_DATABASE_URL."
    ),
}


class _WatchedConnection(psycopg.Connection[Any]):
    """Gives up on a silent server.

    A frozen server enforces no `statement_timeout`, and its kernel keeps TCP alive.
    psycopg has no deadline of its own, but every exchange goes through `wait`.
    """

    is_server_alive: Callable[[], bool]
    # If set, a call waits for this long and sends no probes.
    patience_s: float | None = None

    def wait[Result](self, gen: PQGen[Result], *args: Any, **kwargs: Any) -> Result:
        try:
            return super().wait(self._watch(gen), *args, **kwargs)
        except TimeoutError:
            pass
        if self.patience_s is None and self.is_server_alive():
            with suppress(psycopg.Error):  # Or its backend would go on waiting.
                self.cancel_safe(timeout=_QUIET_S)
            self.close()
            raise QueryCanceled("the server took too long")
        self.close()
        raise ConnectionTimeout("the server does not answer")

    def _watch[Result](self, exchange: PQGen[Result]) -> PQGen[Result]:
        """psycopg resumes an exchange ten times a second, ready or not."""
        try:
            awaited, heard_at = next(exchange), monotonic()
            while True:
                if ready := (yield awaited):
                    heard_at = monotonic()
                elif not self._is_worth_waiting(monotonic() - heard_at):
                    raise TimeoutError
                awaited = exchange.send(ready)
        except StopIteration as end:
            result: Result = end.value
            return result

    def _is_worth_waiting(self, silence_s: float) -> bool:
        if self.patience_s is not None:
            return silence_s < self.patience_s
        return silence_s < _QUIET_S or (silence_s < _SLOW_S and self.is_server_alive())


class Postgres:
    def __init__(self, url: sa.URL) -> None:
        timeouts = {"connect_timeout": str(_PROBE_S), "tcp_user_timeout": "15000"}
        url = url.update_query_dict({**timeouts, **url.query})
        self.engine = sa.create_engine(
            url, pool_pre_ping=True, pool_timeout=_SLOW_S, hide_parameters=True
        )
        sa.event.listen(self.engine, "do_connect", self._connect)
        _, self._parameters = self.engine.dialect.create_connect_args(url)
        self._autocommit = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        self.channel: Channel = PostgresChannel(self._autocommit)
        self._breaker = CircuitBreaker(self._answers, failures.CODE, _NO_ANSWER)

    def reading(self) -> AbstractContextManager[Connection]:
        self._breaker.admit()
        return self._autocommit.connect()

    def snapshot(self, patience_s: float) -> AbstractContextManager[Connection]:
        engine = self.engine.execution_options(isolation_level="REPEATABLE READ")
        return self._transaction(engine, patience_s)

    @contextmanager
    def writing(
        self, lock_key: str | None, patience_s: float | None
    ) -> Iterator[Connection]:
        with self._transaction(self.engine, patience_s) as connection:
            if lock_key is not None:
                number = zlib.crc32(lock_key.encode())
                connection.execute(_ADVISORY_LOCK, {"lock_key": number})
            yield connection

    def is_full(self) -> bool:
        return False  # Only a failed write tells.

    def explain(self, error: BaseException) -> CoveyError:
        if isinstance(error, DiskFull):
            return failures.disk_full()
        if isinstance(error, ConnectionTimeout):
            return failures.unavailable(_NO_ANSWER)
        if isinstance(error, QueryCanceled | sa.exc.TimeoutError):
            return failures.unavailable(_BUSY)
        for words, detail in _REFUSALS.items():
            if re.search(words, str(error)):
                return failures.unavailable(detail)
        return failures.unavailable(
            "The database cannot be reached. Try again shortly."
        )

    @contextmanager
    def _transaction(
        self, engine: sa.Engine, patience_s: float | None
    ) -> Iterator[Connection]:
        self._breaker.admit()
        with engine.connect() as connection:
            driver: Any = connection.connection.driver_connection
            driver.patience_s = patience_s
            try:
                with connection.begin():
                    connection.exec_driver_sql(_LIMIT_IDLING)
                    yield connection
            finally:
                driver.patience_s = None

    def _connect(self, *_: object) -> _WatchedConnection:
        self._breaker.require_closed()
        try:
            connection = self._new_connection()
        except ConnectionTimeout:
            self._breaker.trip()
            raise
        connection.is_server_alive = self._breaker.is_alive
        return connection

    def _new_connection(self) -> _WatchedConnection:
        return _WatchedConnection.connect(**self._parameters, prepare_threshold=None)

    def _answers(self) -> bool:
        """A refusal is an answer too. A pooler connects by itself, hence the query."""
        try:
            with closing(self._new_connection()) as connection:
                connection.autocommit, connection.patience_s = True, _PROBE_S
                connection.execute("SELECT 1")
        except psycopg.Error as error:
            return not isinstance(error, ConnectionTimeout)
        return True
