"""Tracks the stored folders that nothing owns, so that a crash leaks none.

A folder is listed before it is written and struck off by the transaction that gives it
an owner. Only listed folders are ever swept, so pointing a new or restored database at
an old store deletes nothing.
"""

from datetime import timedelta

from sqlalchemy import Connection, bindparam, select

from app.db.owned import now
from app.db.tables import jobs, loose_folders

_TIME_TO_WRITE = timedelta(hours=6)
_STRIKE_OFF = loose_folders.delete().where(loose_folders.c.folder == bindparam("name"))


def reserve(connection: Connection, folder: str) -> None:
    """List a folder that an upload is about to write."""
    values = {"folder": folder, "sweep_after": now() + _TIME_TO_WRITE}
    connection.execute(loose_folders.insert(), values)


def abandon(connection: Connection, folder: str) -> None:
    """List a folder to be swept as soon as no running attempt has it for its token."""
    connection.execute(loose_folders.insert(), {"folder": folder, "sweep_after": now()})


def strike_off(connection: Connection, folder: str) -> None:
    connection.execute(_STRIKE_OFF, {"name": folder})


def due(connection: Connection) -> list[str]:
    in_use = select(jobs.c.token).where(jobs.c.status == "running")
    query = select(loose_folders.c.folder).where(
        loose_folders.c.sweep_after <= now(), loose_folders.c.folder.not_in(in_use)
    )
    return list(connection.scalars(query))
