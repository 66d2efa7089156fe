"""Lets a process reuse the large blocks that it frees."""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def reuse_blocks(up_to_bytes: int) -> None:
    """Left alone, glibc hands such blocks back, and each page of the next one faults.

    That costs more than a pass over the block does. Other C libraries are left alone.
    """
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
        set_option(_M_MMAP_THRESHOLD, up_to_bytes)
        set_option(_M_TRIM_THRESHOLD, 4 * up_to_bytes)
