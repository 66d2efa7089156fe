"""The memory of child processes."""

from contextlib import suppress
from pathlib import Path

import psutil


def resident_bytes(process: psutil.Process, *, with_files: bool) -> int:
    """Zero once it has ended. Mapped files are libraries, and models."""
    try:
        memory = process.memory_info()
    except psutil.Error:
        return 0
    return int(memory.rss - (0 if with_files else getattr(memory, "shared", 0)))


def prefer_for_oom_kill() -> None:
    """Have Linux kill this process before the server, if memory runs out."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
