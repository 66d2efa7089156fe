"""Tells a machine's jobs that predictions are being served, by the time of one file.

Jobs then keep off one core. A low priority would protect predictions too, but any other
busy process would starve the job, and only root may raise a priority again.
"""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

_MARK_EVERY_S, _LASTS_S = 0.2, 1.0


class LastPrediction:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._due = 0.0

    def mark(self) -> None:
        """Call this for every prediction."""
        if (now := time.monotonic()) >= self._due:
            self._due = now + _MARK_EVERY_S
            with suppress(OSError):
                self._file.touch(0o600)

    def is_recent(self) -> bool:
        try:
            return abs(time.time() - self._file.stat().st_mtime) < _LASTS_S
        except OSError:
            return False


def share_cores(pid: int, *, leave_one: bool) -> None:
    """Let a child's threads run on all of our cores, or on all but the last."""
    if sys.platform != "linux":
        return
    cores = sorted(os.sched_getaffinity(0))
    allowed = (cores[:-1] or cores) if leave_one else cores
    # New threads take after their makers, so a second pass finds any that were missed.
    for _ in range(2):
        for thread in Path(f"/proc/{pid}/task").glob("*"):
            with suppress(OSError):  # It may have ended.
                os.sched_setaffinity(int(thread.name), allowed)
