"""Opens the store that the settings name."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

from app.settings import MEGABYTE, Settings
from app.storage.bucket import BucketStore
from app.storage.store import DiskStore, Store


def open_store(settings: Settings) -> Store:
    url = settings.storage_url
    if url is None:
        return DiskStore(settings.data_dir)
    if url.startswith("file://"):
        return DiskStore(Path(unquote(urlsplit(url).path)))
    return BucketStore(url, settings.data_dir, settings.storage_cache_mb * MEGABYTE)
