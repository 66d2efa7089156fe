"""Deadlines, the causes that errors name, and who can read SQLite's files."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import psycopg
import pytest

from app.db import postgres as dialect
from app.db import sqlite
from app.db.database import Database
from app.errors import UnavailableError
from app.settings import Settings
from benchmarks.watching import eventually
from tests.support.refusals import refused


@pytest.fixture
def url(postgres):
    return postgres.new_database()


@pytest.fixture
def database(url, tmp_path):
    with closing(Database(Settings(database_url=url, data_dir=tmp_path))) as database:
        yield database


def write(database, statement="SELECT 1", **options):
    with database.writing(**options) as connection:
        connection.exec_driver_sql(statement)


def recovered(database):
    with suppress(UnavailableError):
        write(database)
        return True
    return False


@pytest.mark.slow
def test_a_commit_gives_up_on_a_frozen_server(postgres, database, monkeypatch):
    monkeypatch.setattr(dialect, "_PROBE_S", 1)
    with (
        ExitStack() as freeze,
        refused("database_unavailable", "does not answer"),
        database.writing(),
    ):
        freeze.enter_context(postgres.frozen())
    eventually(lambda: recovered(database))


@pytest.mark.slow
def test_a_slow_server_that_answers_others_is_waited_for(database, monkeypatch):
    monkeypatch.setattr(dialect, "_QUIET_S", 0.2)
    write(database, "SELECT pg_sleep(1)")

    monkeypatch.setattr(dialect, "_SLOW_S", 0.5)
    write(database, "SELECT pg_sleep(1)", long_running=True)
    with refused("database_unavailable", "too busy"):
        write(database, "SELECT pg_sleep(20)")
    assert recovered(database)


@pytest.mark.slow
def test_a_refused_connection_names_its_cause_and_no_secret(url, tmp_path):
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute("CREATE ROLE guarded LOGIN PASSWORD 'right' CONNECTION LIMIT 0")
    for wrong, cause in {
        url.replace("covey@", "guarded:mistaken@"): "user name or password",
        url.replace("covey@", "guarded:right@"): "too many connections",
        f"{url}_absent": "does not exist",
    }.items():
        settings = Settings(database_url=wrong, data_dir=tmp_path)
        with (
            closing(Database(settings)) as database,
            refused("database_unavailable", cause) as raised,
        ):
            database.check()
        for private in ("guarded", "mistaken", "127.0.0.1"):
            assert private not in raised.value.detail


def test_writers_give_up_together_on_a_locked_sqlite_file(app, monkeypatch):
    monkeypatch.setattr(sqlite, "_BUSY_S", 0.5)
    with (
        closing(sqlite3.connect(app.settings.database_file)) as other,
        ThreadPoolExecutor(40) as pool,
    ):
        other.execute("BEGIN IMMEDIATE")
        started = time.monotonic()
        for writer in [pool.submit(write, app.database) for _ in range(40)]:
            with refused("database_unavailable", "locked"):
                writer.result()
        assert time.monotonic() - started < 10  # In turn they would take 20 s.
        app.database.check()
    eventually(lambda: recovered(app.database))
