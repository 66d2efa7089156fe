"""Disk space that is set aside for SQLite, which needs room even to delete a row.

A commit goes to the write-ahead log, which starts over after each checkpoint. So a log
that is padded in advance serves for ever. A checkpoint may have to grow the database's
own file, and a ballast file gives way for that.
"""

import shutil
import sqlite3
from contextlib import suppress
from pathlib import Path

from app.settings import MEGABYTE

_LOG_BYTES = 4 * MEGABYTE
_BALLAST_BYTES = 2 * MEGABYTE
_LEAST_FREE_BYTES = 64 * 1024


class Headroom:
    def __init__(self, database: Path) -> None:
        self._folder = database.parent
        self._log = Path(f"{database}-wal")
        self._ballast = Path(f"{database}-ballast")

    def is_disk_full(self) -> bool:
        return self._free_bytes() < _LEAST_FREE_BYTES

    def before_opening(self) -> None:
        """The first connection has to make the log and its index."""
        if not self._log.exists():
            self._ballast.unlink(missing_ok=True)

    def before_writing(self, connection: sqlite3.Connection) -> None:
        """On a disk that is nearly full, have the log start over."""
        if self._free_bytes() < _LOG_BYTES:
            try:
                connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
            except sqlite3.OperationalError:
                self._ballast.unlink(missing_ok=True)
                with suppress(sqlite3.OperationalError):  # The log may yet have room.
                    connection.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def replenish(self) -> None:
        """Take what is missing, as far as it fits. Needs SQLite's write lock."""
        _pad(self._log, _LOG_BYTES // 4)
        _pad(self._ballast, _BALLAST_BYTES)
        _pad(self._log, _LOG_BYTES)

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._folder).free


def _pad(path: Path, size: int) -> None:
    """SQLite reads its log up to the first invalid frame, so it ignores the zeros."""
    with suppress(OSError):
        if not path.exists():
            path.touch(0o600)
        if (missing := size - path.stat().st_size) > 0:
            with path.open("ab", buffering=0) as file:
                file.write(bytes(missing))
