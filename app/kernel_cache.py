"""Finds Numba a folder for compiled kernels when the package's own is read-only.

Numba refuses a cache that it cannot write to, even one that holds all it needs.
"""

import hashlib
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from numba.core.config import reload_config

from app.settings import Settings


def choose_cache(kernels: Path) -> None:
    """Sets NUMBA_CACHE_DIR if need be. `kernels` is the folder of their source.

    A new cache starts as a copy of `kernels/compiled`, where an image may ship one.
    """
    if os.environ.get("NUMBA_CACHE_DIR") or _can_write(kernels / "__pycache__"):
        return
    # Numba misses a change in a file that a kernel only imports; this name does not.
    source = b"".join(path.read_bytes() for path in sorted(kernels.glob("*.py")))
    cache = _writable_home() / f"kernels-{hashlib.sha256(source).hexdigest()[:16]}"
    if not cache.exists() and (kernels / "compiled").exists():
        with tempfile.TemporaryDirectory(dir=cache.parent) as draft:
            copy = shutil.copytree(kernels / "compiled", Path(draft, "copy"))
            with suppress(OSError):  # Another process was quicker.
                copy.rename(cache)
    os.environ["NUMBA_CACHE_DIR"] = str(cache)
    reload_config()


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
