"""The cores and the memory that one job may use."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import joblib
import psutil

from app.settings import MEGABYTE, Settings

_CGROUP_LIMITS = ("memory.max", "memory/memory.limit_in_bytes")
_MEMORY_SHARE = 0.75


@dataclass(frozen=True)
class ResourceLimits:
    threads: int
    memory_bytes: int

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """By default every core of the container's quota, and most of its memory."""
        memory = (settings.job_memory_mb or 0) * MEGABYTE
        return cls(
            settings.job_threads or joblib.cpu_count(),
            memory or int(_container_memory() * _MEMORY_SHARE),
        )


def _container_memory() -> int:
    limits = [int(psutil.virtual_memory().total)]
    for name in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # No such file, or the word "max".
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits)
