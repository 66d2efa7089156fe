"""Finds Numba a folder for compiled kernels.

Numba misses an edit to a file that a kernel only imports, so the folder is named for
all of their source. And it refuses a cache that it cannot write to, even a full one.
"""

import hashlib
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from app.settings import Settings


def cache_folder(kernels: Path) -> Path:
    """The cache for the kernels whose source is in the folder `kernels`.

    A new cache starts as a copy of the precompiled one in `kernels/compiled`, if any.
    """
    source = b"".join(path.read_bytes() for path in sorted(kernels.rglob("*.py")))
    name = f"kernels-{hashlib.sha256(source).hexdigest()[:16]}"
    home = Path(os.environ.get("NUMBA_CACHE_DIR") or kernels / "__pycache__")
    cache = (home if _can_write(home) else _writable_home()) / name
    if not cache.exists() and (shipped := kernels / "compiled" / name).exists():
        with tempfile.TemporaryDirectory(dir=cache.parent) as temporary:
            copy = shutil.copytree(shipped, Path(temporary, "copy"))
            with suppress(OSError):  # Another process was quicker.
                copy.rename(cache)
    return cache


def _writable_home() -> Path:
    """Never a folder that others could fill: a cache holds code that will be run."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    if caches.is_absolute() and _can_write(caches / "covey", mode=0o700):
        return caches / "covey"
    if _can_write(data_dir := Settings().data_dir, mode=0o700):
        return data_dir
    return Path(tempfile.mkdtemp(prefix="covey-"))


def _can_write(folder: Path, mode: int = 0o777) -> bool:
    with suppress(OSError):
        folder.mkdir(mode, parents=True, exist_ok=True)
    return folder.is_dir() and os.access(folder, os.W_OK)
