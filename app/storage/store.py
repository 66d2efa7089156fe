"""The interface of a file store, and its implementation on a local disk."""

import os
import shutil
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from app.errors import FileMissingError, UnavailableError
from app.storage.privacy import make_private_folder
from app.storage.scratch import Scratch


class Store(ABC):
    """Named folders of files. A folder is written once, and later deleted whole."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = Scratch(scratch)

    @abstractmethod
    def publish(self, staging: Path, folder: str) -> None:
        """Move the files of `staging`, a scratch folder, durably into the store."""

    def syncing_in_background(
        self, staging: Path, every_s: float
    ) -> AbstractContextManager[None]:
        """Fsync `staging`'s files as they are written, so that `publish` waits less."""
        return nullcontext()

    @abstractmethod
    def open(self, folder: str, name: str) -> AbstractContextManager[Path]:
        """A stored file as a local path."""

    @abstractmethod
    def delete(self, folder: str) -> None:
        """Remove a folder, if it is there."""

    @abstractmethod
    def check(self) -> None:
        """Raise UnavailableError unless the store can be reached."""

    def check_writable(self) -> None:
        """Like `check`, but also raise DiskFullError if there is next to no room."""
        self.check()
        with self.scratch.folder() as folder:
            (folder / "probe").write_bytes(bytes(2**20))


class DiskStore(Store):
    """Scratch space lies on the same disk, so publishing copies nothing."""

    def __init__(self, root: Path) -> None:
        super().__init__(root / "tmp")
        self._objects = root / "objects"
        make_private_folder(self._objects)

    def publish(self, staging: Path, folder: str) -> None:
        for path in (*staging.iterdir(), staging):
            flush_to_disk(path)
        staging.rename(self._objects / folder)
        flush_to_disk(self._objects)

    @contextmanager
    def syncing_in_background(self, staging: Path, every_s: float) -> Iterator[None]:
        done = threading.Event()

        def sync_periodically() -> None:
            while not done.wait(every_s):
                for path in staging.iterdir():
                    flush_to_disk(path)

        with ThreadPoolExecutor(1) as pool:
            syncing = pool.submit(sync_periodically)
            try:
                yield
            finally:
                done.set()
        syncing.result()  # fsync reports a failed write only once.

    @contextmanager
    def open(self, folder: str, name: str) -> Iterator[Path]:
        path = self._objects / folder / name
        if not path.exists():
            raise missing_file_error(folder, name)
        try:
            yield path
        except FileNotFoundError:
            if path.exists():
                raise
            raise missing_file_error(folder, name) from None

    def delete(self, folder: str) -> None:
        shutil.rmtree(self._objects / folder, ignore_errors=True)

    def check(self) -> None:
        if not os.access(self._objects, os.W_OK):
            detail = "The storage folder is missing or cannot be written to."
            raise UnavailableError("storage_unavailable", detail)


def flush_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def link_or_copy(source: Path, destination: Path) -> None:
    """Stored files never change, so two folders may share one."""
    try:
        destination.hardlink_to(source)
    except OSError:  # Some file systems have no hard links, and all limit their number.
        shutil.copyfile(source, destination)


def missing_file_error(folder: str, name: str) -> FileMissingError:
    detail = f"Storage no longer holds '{folder}/{name}'. Restore it from a backup."
    return FileMissingError("file_missing", detail)
