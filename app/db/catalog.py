"""The revision that tells each process when its cached keys and refs are stale."""

from sqlalchemy import Connection, select

from app.db.database import signal_on_commit
from app.db.signals import CATALOG_CHANGED
from app.db.tables import catalog

_READ = select(catalog.c.revision)
_ADVANCE = catalog.update().values(revision=catalog.c.revision + 1)


def revision(connection: Connection) -> int:
    return int(connection.execute(_READ).scalar_one())


def advance(connection: Connection) -> None:
    connection.execute(_ADVANCE)
    signal_on_commit(connection, CATALOG_CHANGED)
