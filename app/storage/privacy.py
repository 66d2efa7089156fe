"""Keeps Covey's own files and folders from the machine's other users.

The folder that holds them is left as it is: it may be a home, or a mounted volume.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path

# How Kubernetes' fsGroup, or an administrator, gives a folder to a group.
_SHARED_WITH_GROUP = stat.S_ISGID | stat.S_IWGRP


def make_private_folder(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.mkdir(mode=0o700, exist_ok=True)
    make_private(path)


def make_private(path: Path) -> None:
    """Does nothing if `path` is missing, read-only, another user's or like /tmp."""
    with suppress(OSError):
        status = path.stat()
        shared = path.parent.stat().st_mode & _SHARED_WITH_GROUP == _SHARED_WITH_GROUP
        excess = status.st_mode & (0o007 if shared else 0o077)
        is_ours = status.st_uid == os.geteuid() and not status.st_mode & stat.S_ISVTX
        if excess and is_ours:
            path.chmod(stat.S_IMODE(status.st_mode) & ~excess)
