"""Finds Numba a folder for compiled kernels, and deletes those that are stale.

Numba misses an edit to a file that a kernel only imports, so the folder is named for
all of their source. And it refuses a cache that it cannot write to, even a full one.

Every lock here is an `flock`, which ends with its process however that ends.
"""

import fcntl
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from app.settings import Settings

_ANY_CACHE = "kernels-" + "[0-9a-f]" * 16 + "*"
# In a shared home, another cache may be that of a checkout that is not running now.
_SHARED_RETENTION_S = 7 * 24 * 3600


def cache_folder(kernels: Path) -> Path:
    """The cache for the kernels whose source is in the folder `kernels`.

    A new cache starts as a copy of the precompiled one in `kernels/compiled`, if any.
    No other process deletes it while this one lives.
    """
    source = b"".join(path.read_bytes() for path in sorted(kernels.rglob("*.py")))
    name = f"kernels-{hashlib.sha256(source).hexdigest()[:16]}"
    own_home = kernels / "__pycache__"
    home = Path(os.environ.get("NUMBA_CACHE_DIR") or own_home)
    cache = (home if _can_write(home) else _writable_home()) / name
    while True:
        _create(cache, kernels / "compiled" / name)
        if _mark_in_use(cache):
            break
    retention_s = 0 if cache.parent == own_home else _SHARED_RETENTION_S
    for other in set(cache.parent.glob(_ANY_CACHE)) - {cache}:
        _delete_if_unused(other, retention_s)
    return cache


@contextmanager
def exclusive_lock(file: Path) -> Iterator[None]:
    """Wait for the lock. Where none can be had, go on: work is then only repeated."""
    with ExitStack() as stack:
        with suppress(OSError):
            fcntl.flock(stack.enter_context(file.open("a")), fcntl.LOCK_EX)
        yield


def _create(cache: Path, shipped: Path) -> None:
    if not cache.exists() and shipped.exists():
        with tempfile.TemporaryDirectory(dir=cache.parent) as temporary:
            copy = shutil.copytree(shipped, Path(temporary, "copy"))
            with suppress(OSError):  # Another process was quicker.
                copy.rename(cache)
    cache.mkdir(exist_ok=True)


def _mark_in_use(cache: Path) -> bool:
    """Take a shared lock, for good. False if the cache was deleted meanwhile."""
    try:
        descriptor = os.open(cache, os.O_RDONLY)
        with suppress(OSError):  # Without locks, no process deletes a cache either.
            fcntl.flock(descriptor, fcntl.LOCK_SH)
            os.utime(descriptor)
        return os.path.samestat(os.fstat(descriptor), cache.stat())
    except FileNotFoundError:
        return False


def _delete_if_unused(cache: Path, retention_s: float) -> None:
    with suppress(OSError), ExitStack() as stack:
        descriptor = os.open(cache, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if time.time() - cache.stat().st_mtime >= retention_s:
            shutil.rmtree(cache)


def _writable_home() -> Path:
    """Never a folder that others could fill: a cache holds code that will be run."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    if caches.is_absolute() and _can_write(caches / "covey", mode=0o700):
        return caches / "covey"
    if _can_write(data_dir := Settings().data_dir, mode=0o700):
        return data_dir
    # Named in the environment, so that child processes come to the same folder.
    os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(prefix="covey-")
    return _writable_home()


def _can_write(folder: Path, mode: int = 0o777) -> bool:
    with suppress(OSError):
        folder.mkdir(mode, parents=True, exist_ok=True)
    return folder.is_dir() and os.access(folder, os.W_OK)
