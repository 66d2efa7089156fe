"""Tracks the stored folders that nothing owns, so that a crash leaks none.

A folder is listed before it is written and struck off by the transaction that gives it
an owner. Only listed folders are ever swept, so pointing a new or restored database at
an old store deletes nothing.
"""

from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, bindparam, select

from app.db.repository import now
from app.db.tables import jobs, unowned_folders
from app.errors import UnavailableError

# The `sweep_after` of a folder that a sweep may already be deleting.
_CONDEMNED = datetime.fromtimestamp(0, UTC)
_STRIKE_OFF = unowned_folders.delete().where(
    unowned_folders.c.folder == bindparam("name")
)
_ADOPT = _STRIKE_OFF.where(unowned_folders.c.sweep_after > _CONDEMNED)


def reserve(connection: Connection, folder: str, seconds: float = 3600) -> None:
    """List a folder that is about to be written, and spare it for so long."""
    values = {"folder": folder, "sweep_after": now() + timedelta(seconds=seconds)}
    connection.execute(unowned_folders.insert(), values)


def mark_orphaned(connection: Connection, folder: str) -> None:
    """List a folder to be swept as soon as no running attempt has it for its token."""
    reserve(connection, folder, 0)


def mark_owned(connection: Connection, folder: str) -> None:
    """Take a folder off the list for its new owner, unless a sweep has come first."""
    if connection.execute(_ADOPT, {"name": folder}).rowcount != 1:
        detail = "Storing the files took too long, and they were not kept. Try again."
        raise UnavailableError("storage_unavailable", detail)


def mark_due_for_deletion(connection: Connection) -> list[str]:
    """The folders to delete. None of them can be adopted once this commits."""
    in_use = select(jobs.c.token).where(jobs.c.status == "running")
    due = (
        unowned_folders.c.sweep_after <= now(),
        unowned_folders.c.folder.not_in(in_use),
    )
    update = unowned_folders.update().where(*due).values(sweep_after=_CONDEMNED)
    return list(connection.scalars(update.returning(unowned_folders.c.folder)))


def untrack(connection: Connection, folder: str) -> None:
    connection.execute(_STRIKE_OFF, {"name": folder})
