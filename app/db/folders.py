"""Tracks the stored folders that nothing owns, so that a crash leaks none.

A folder is listed before it is written, and unlisted by the transaction that gives it
to a dataset or model. The sweep (garbage collection) deletes only listed folders, so
pointing a new or restored database at an old store deletes nothing.
"""

from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, bindparam, select

from app.db.repository import now
from app.db.tables import jobs, unowned_folders
from app.errors import UnavailableError
from app.monitoring.kept_files import JOB_SUFFIX

# The `sweep_after` of a folder that a sweep may already be deleting.
_DELETING = datetime.fromtimestamp(0, UTC)
_UNTRACK = unowned_folders.delete().where(unowned_folders.c.folder == bindparam("name"))
_MARK_OWNED = _UNTRACK.where(unowned_folders.c.sweep_after > _DELETING)


def reserve(connection: Connection, folder: str, seconds: float) -> None:
    """List a folder that is about to be written, safe from sweeps for `seconds`."""
    values = {"folder": folder, "sweep_after": now() + timedelta(seconds=seconds)}
    connection.execute(unowned_folders.insert(), values)


def extend(connection: Connection, folder: str, seconds: float) -> bool:
    """Renew a reservation. False if a sweep has come first."""
    listed = unowned_folders.c
    update = unowned_folders.update().where(
        listed.folder == folder, listed.sweep_after > _DELETING
    )
    values = {"sweep_after": now() + timedelta(seconds=seconds)}
    return connection.execute(update, values).rowcount == 1


def mark_orphaned(connection: Connection, folder: str) -> None:
    """List a folder for the next sweep at which no running attempt is writing it."""
    reserve(connection, folder, 0)


def mark_owned(connection: Connection, folder: str) -> None:
    """Take a folder off the list for its new owner, unless a sweep has come first."""
    if connection.execute(_MARK_OWNED, {"name": folder}).rowcount != 1:
        detail = "Storing the files took too long, and they were not kept. Try again."
        raise UnavailableError("storage_unavailable", detail)


def mark_due_for_deletion(connection: Connection) -> list[str]:
    """The folders to delete. None of them can get an owner once this commits."""
    is_running = jobs.c.status == "running"
    due = (
        unowned_folders.c.sweep_after <= now(),
        unowned_folders.c.folder.not_in(select(jobs.c.token).where(is_running)),
        unowned_folders.c.folder.not_in(
            select(jobs.c.token + JOB_SUFFIX).where(is_running)
        ),
    )
    update = unowned_folders.update().where(*due).values(sweep_after=_DELETING)
    return list(connection.scalars(update.returning(unowned_folders.c.folder)))


def untrack(connection: Connection, folder: str) -> None:
    connection.execute(_UNTRACK, {"name": folder})
