"""A limit on the memory of several calls together."""

import threading
from collections.abc import Hashable


class MemoryBudget:
    """Past the limit, the largest call must end. One alone has only its own limit."""

    def __init__(self, limit_bytes: int) -> None:
        self.limit_bytes = limit_bytes
        self._used: dict[Hashable, int] = {}
        self._lock = threading.Lock()

    def allows(self, call: Hashable, used_bytes: int) -> bool:
        """Note what `call` uses now, and say whether it may go on."""
        with self._lock:
            self._used[call] = used_bytes
            used = self._used.values()
            is_over = len(used) > 1 and sum(used) > self.limit_bytes
            if must_end := is_over and used_bytes == max(used):
                del self._used[call]  # At once, so that no other ends in its place.
            return not must_end

    def release(self, call: Hashable) -> None:
        with self._lock:
            self._used.pop(call, None)
