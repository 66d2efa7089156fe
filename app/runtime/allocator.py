"""Lets a process reuse the large blocks that it frees."""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def reuse_blocks(up_to_bytes: int) -> None:
    """Raise glibc's mmap and trim thresholds. Does nothing with other C libraries.

    By default glibc returns large blocks to the system, and the page faults of the
    next allocation cost more than a pass over its data.
    """
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
        set_option(_M_MMAP_THRESHOLD, up_to_bytes)
        set_option(_M_TRIM_THRESHOLD, 4 * up_to_bytes)
