"""The cores and the memory that one job, one request or one workspace may use."""

import math
from dataclasses import dataclass
from typing import Self

import joblib
import psutil

from app.runtime import cgroups
from app.settings import MEGABYTE, Settings

_MEMORY_SHARE = 0.75
_REQUEST_BYTES = 2_048 * MEGABYTE


@dataclass(frozen=True)
class ResourceLimits:
    threads: int
    memory_bytes: int

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """By default every usable core, and most of the usable memory."""
        memory = (settings.job_memory_mb or 0) * MEGABYTE
        return cls(
            settings.job_threads or usable_cores(),
            memory or int(_usable_memory() * _MEMORY_SHARE),
        )


def request_memory_bytes(settings: Settings) -> int:
    """By default it leaves room for the server, even in a small container."""
    given = (settings.request_memory_mb or 0) * MEGABYTE
    return given or min(_REQUEST_BYTES, _usable_memory() // 3)


def workspace_memory_bytes(settings: Settings) -> int:
    """For all the requests of one workspace, in one HTTP process."""
    given = (settings.workspace_memory_mb or 0) * MEGABYTE
    return given or _usable_memory() // 2


def usable_cores() -> int:
    """Within this process's affinity and every CPU quota on it, rounded up."""
    # joblib looks for a quota only at the top of the cgroup tree.
    return min([int(joblib.cpu_count()), *map(math.ceil, cgroups.cpu_quotas())])


def _usable_memory() -> int:
    return min([int(psutil.virtual_memory().total), *cgroups.memory_limits()])
