"""A store in an S3 bucket, read through a local cache of bounded size."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import S3Store

from app.errors import UnavailableError
from app.storage.store import Store, flush_to_disk, missing_file_error


class BucketStore(Store):
    """Credentials, region and endpoint come from the usual AWS_* variables.

    A reader gets a hard link of its own to the cached file, so any process may evict
    anything at any time.
    """

    def __init__(self, url: str, local: Path, cache_bytes: int) -> None:
        super().__init__(local / "tmp")
        self._bucket = S3Store.from_url(
            url,
            # The default is 30 s for a whole transfer, which a large file exceeds.
            # Plain HTTP is used only if AWS_ENDPOINT_URL asks for it.
            client_options={"timeout": timedelta(hours=1), "allow_http": True},
            retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
        )
        self._cache = local / "cache"
        self._cache.mkdir(exist_ok=True)
        self._cache_bytes = cache_bytes

    def publish(self, staging: Path, folder: str) -> None:
        for path in list(staging.iterdir()):
            with _translating_errors():
                # The default parts of 5 MiB would cap a file at S3's 10,000 of them.
                self._bucket.put(
                    f"{folder}/{path.name}",
                    path,
                    chunk_size=16 * 2**20,
                    max_concurrency=4,
                )
            self._add_to_cache(path, folder)

    @contextmanager
    def open(self, folder: str, name: str) -> Iterator[Path]:
        with self.scratch.folder() as private:
            path = private / name
            try:
                path.hardlink_to(self._cache / f"{folder}.{name}")
                os.utime(path)
            except FileNotFoundError:
                self._download(folder, path)
                self._add_to_cache(path, folder)
            yield path

    def delete(self, folder: str) -> None:
        with _translating_errors():
            if keys := [item["path"] for item in self._bucket.list(folder).collect()]:
                self._bucket.delete(keys)
        for path in self._cache.glob(f"{folder}.*"):
            path.unlink(missing_ok=True)

    def check(self) -> None:
        # Asking for one object would not tell a missing bucket from a missing object.
        with _translating_errors():
            self._bucket.list_with_delimiter("probe")

    def _download(self, folder: str, path: Path) -> None:
        with _translating_errors(), path.open("wb") as file:
            try:
                response = self._bucket.get(f"{folder}/{path.name}")
            except FileNotFoundError:
                raise missing_file_error(folder, path.name) from None
            for chunk in response.stream():
                file.write(chunk)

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


@contextmanager
def _translating_errors() -> Iterator[None]:
    try:
        yield
    except (BaseError, FileNotFoundError) as error:
        detail = "The object store cannot be reached. Try again shortly."
        raise UnavailableError("storage_unavailable", detail) from error
