"""A limit on the memory of several calls together."""

import threading
from collections.abc import Hashable


class MemoryBudget:
    """Past the limit, the newest calls must end. The oldest has only its own limit.

    So one always finishes, however often the others are tried again.
    """

    def __init__(self, limit_bytes: int) -> None:
        self.limit_bytes = limit_bytes
        self._used: dict[Hashable, int] = {}  # oldest first
        self._lock = threading.Lock()

    def allows(self, call: Hashable, used_bytes: int) -> bool:
        """Note what `call` uses now, and say whether it may go on."""
        with self._lock:
            self._used[call] = used_bytes
            older = list(self._used).index(call)
            total = sum(list(self._used.values())[: older + 1])
            return not older or total <= self.limit_bytes

    def release(self, call: Hashable) -> None:
        with self._lock:
            self._used.pop(call, None)
