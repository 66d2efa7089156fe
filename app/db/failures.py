"""The errors of either kind of database. They name no host, user or file."""

from app.errors import DiskFullError, UnavailableError

CODE = "database_unavailable"


def unavailable(detail: str) -> UnavailableError:
    return UnavailableError(CODE, detail)


def disk_full() -> DiskFullError:
    detail = "The database's disk is full. Free some space, then try again."
    return DiskFullError("disk_full", detail)
