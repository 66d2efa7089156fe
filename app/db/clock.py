"""The clock that leases and retries go by."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles


class DatabaseClock(sa.sql.functions.FunctionElement[float]):
    """Epoch seconds by the database's clock, since machines' own clocks disagree."""

    type = sa.Double()
    inherit_cache = True


@compiles(DatabaseClock, "sqlite")
def _sqlite_clock(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400)"


@compiles(DatabaseClock, "postgresql")
def _postgres_clock(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"
