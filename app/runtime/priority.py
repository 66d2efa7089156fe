"""Lets a process that leads its own session run only when no other wants a core."""

import os
from contextlib import suppress
from pathlib import Path

_LOWEST = 19


def give_way() -> None:
    """It cannot be undone."""
    if os.getpriority(os.PRIO_PROCESS, 0) < _LOWEST:
        os.setpriority(os.PRIO_PROCESS, 0, _LOWEST)
        # Linux may share the cores among sessions first, whatever their priorities.
        with suppress(OSError):
            Path("/proc/self/autogroup").write_text(str(_LOWEST))
