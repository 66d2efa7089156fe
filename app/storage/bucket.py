"""A store in an S3 bucket, read through a local cache of bounded size."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from app.storage.privacy import make_private_folder
from app.storage.store import Store, flush_to_disk, missing_file_error

if TYPE_CHECKING:
    from app.storage.s3 import S3Bucket


class BucketStore(Store):
    """A reader gets a hard link of its own to the cached file, so any process may evict
    anything at any time.
    """

    def __init__(self, url: str, local: Path, cache_bytes: int) -> None:
        super().__init__(local / "tmp")
        self._url = url
        self._cache = local / "cache"
        make_private_folder(self._cache)
        self._cache_bytes = cache_bytes
        self._loading = threading.Lock()
        self._loaded: S3Bucket | None = None

    @property
    def _bucket(self) -> S3Bucket:
        # botocore is slow to load, and a process that only reads the cache needs none.
        from app.storage.s3 import S3Bucket

        with self._loading:
            self._loaded = self._loaded or S3Bucket(self._url)
            return self._loaded

    def publish(self, staging: Path, folder: str) -> None:
        for path in list(staging.iterdir()):
            self._bucket.upload(path, f"{folder}/{path.name}")
            self._add_to_cache(path, folder)

    @contextmanager
    def open(self, folder: str, name: str) -> Iterator[Path]:
        with self.scratch.folder() as private:
            path = private / name
            try:
                path.hardlink_to(self._cache / f"{folder}.{name}")
                os.utime(path)
            except FileNotFoundError:
                if not self._bucket.download(f"{folder}/{name}", path):
                    raise missing_file_error(folder, name) from None
                self._add_to_cache(path, folder)
            yield path

    def delete(self, folder: str) -> None:
        self._bucket.delete_all(f"{folder}/")
        for path in self._cache.glob(f"{folder}.*"):
            path.unlink(missing_ok=True)

    def check(self) -> None:
        self._bucket.check()

    def _add_to_cache(self, path: Path, folder: str) -> None:
        """Add a file to the cache, then evict the least recently used."""
        flush_to_disk(path)
        with suppress(FileExistsError):
            (self._cache / f"{folder}.{path.name}").hardlink_to(path)
        files = []
        for cached in self._cache.iterdir():
            with suppress(FileNotFoundError):
                status = cached.stat()
                files.append((status.st_mtime, status.st_size, cached))
        excess = sum(size for _, size, _ in files) - self._cache_bytes
        for _, size, cached in sorted(files):
            if excess <= 0:
                break
            cached.unlink(missing_ok=True)
            excess -= size
