"""Temporary folders that are swept up even if their process is killed."""

import errno
import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from app.errors import DiskFullError
from app.storage.privacy import make_private_folder

# Protects a new folder in the moment before it is locked.
_MIN_AGE_S = 5


class Scratch:
    def __init__(self, root: Path) -> None:
        self._root = root
        make_private_folder(root)

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._root).free

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """An empty folder. The kernel holds a lock on it for as long as it is used."""
        try:
            path = Path(tempfile.mkdtemp(dir=self._root))
            try:
                with _locked(path, fcntl.LOCK_SH):
                    yield path
            finally:
                shutil.rmtree(path, ignore_errors=True)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            detail = "The server's disk is full. Free some space, then try again."
            raise DiskFullError("disk_full", detail) from error

    def sweep(self) -> None:
        for path in self._root.iterdir():
            with suppress(BlockingIOError, FileNotFoundError):
                if path.stat().st_mtime < time.time() - _MIN_AGE_S:
                    with _locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
                        shutil.rmtree(path, ignore_errors=True)


@contextmanager
def _locked(path: Path, mode: int) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)
