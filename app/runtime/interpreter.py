"""Settings of the interpreter and the system for a process that handles requests."""

import gc
import resource
import sys
from contextlib import suppress

import pyarrow as pa

from app.runtime.allocator import reuse_blocks
from app.settings import MEGABYTE


def tune_for_requests() -> None:
    """Call this once everything is imported."""
    # Arrow's first array imports pandas, if it is installed: spare a request that.
    pa.array([""])
    reuse_blocks(4 * MEGABYTE)  # An upload's batches.
    # A busy thread keeps the others waiting for this long, each time.
    sys.setswitchinterval(0.0005)
    # Parsing JSON rows makes thousands of containers, and none of them is in a cycle.
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()


def raise_open_file_limit(wanted: int) -> int:
    """Go towards `wanted` as far as the system allows, and give the limit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return wanted
    allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    with suppress(ValueError, OSError):  # macOS has a lower limit than it says.
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
        return allowed
    return soft
