"""The database's rows as lines of JSON, in one form for SQLite and Postgres.

Tables are taken as the database has them and not as they are declared, so that a dump
can be made, and loaded, at any revision of the schema.
"""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import batched
from typing import Any

import orjson
import sqlalchemy as sa
from sqlalchemy import Connection

from app.db import tables

DumpRow = dict[str, Any]

_BATCH_ROWS = 200
_USER_TABLES = (tables.keys, tables.datasets, tables.models, tables.jobs)


def existing_tables(connection: Connection) -> list[sa.Table]:
    """Covey's tables, each after those that it refers to."""
    found = sa.MetaData()
    found.reflect(connection, only=lambda name, _: name in tables.metadata.tables)
    return found.sorted_tables


def has_user_data(connection: Connection) -> bool:
    names = {table.name for table in _USER_TABLES}
    return any(
        connection.execute(table.select().limit(1)).first()
        for table in existing_tables(connection)
        if table.name in names
    )


def drop(connection: Connection) -> None:
    for table in reversed(existing_tables(connection)):
        table.drop(connection)
    connection.exec_driver_sql("DROP TABLE IF EXISTS alembic_version")


def rows(connection: Connection, table: sa.Table) -> Iterator[DumpRow]:
    query = table.select().execution_options(yield_per=_BATCH_ROWS)
    for row in connection.execute(query):
        yield {str(name): value for name, value in row._mapping.items()}


def json_line(row: DumpRow) -> bytes:
    return orjson.dumps(row, option=orjson.OPT_NAIVE_UTC | orjson.OPT_APPEND_NEWLINE)


def load(connection: Connection, table: sa.Table, lines: Iterable[bytes]) -> None:
    """Replace the table's rows."""
    datetime_columns = [
        c.name for c in table.columns if isinstance(c.type, sa.DateTime)
    ]

    def parse(text: bytes) -> DumpRow:
        row: DumpRow = orjson.loads(text)
        for name in datetime_columns:
            row[name] = row[name] and datetime.fromisoformat(row[name]).astimezone(UTC)
        return row

    connection.execute(table.delete())
    for batch in batched(map(parse, lines), _BATCH_ROWS, strict=False):
        connection.execute(table.insert(), list(batch))
