"""A semaphore that workspaces share fairly."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

# Workspaces that hold nothing may take the total to this multiple of the capacity.
_OVERCOMMIT = 3


class FairLimiter:
    """Gives what is freed to the waiting workspace that holds least.

    One workspace may hold all of the capacity. Another then still starts one request
    at once, until the total is three times the capacity. Use it on one event loop.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._total = 0
        self._held: Counter[str] = Counter()
        # Workspaces are in the order of their turns, which settles ties.
        self._waiting: dict[str, deque[tuple[asyncio.Event, int]]] = {}

    @asynccontextmanager
    async def holding(self, workspace: str, amount: int = 1) -> AsyncIterator[None]:
        """`amount` must be within the capacity."""
        granted = asyncio.Event()
        self._waiting.setdefault(workspace, deque()).append((granted, amount))
        self._grant()
        try:
            await granted.wait()
            yield
        finally:
            if granted.is_set():
                self._held[workspace] -= amount
                self._total -= amount
            else:
                self._waiting[workspace].remove((granted, amount))
                if not self._waiting[workspace]:
                    del self._waiting[workspace]
            self._grant()

    def _grant(self) -> None:
        while self._waiting:
            workspace = min(self._waiting, key=self._held.__getitem__)
            granted, amount = self._waiting[workspace][0]
            room = self._capacity * (1 if self._held[workspace] else _OVERCOMMIT)
            if self._total + amount > room:
                return
            queue = self._waiting.pop(workspace)
            queue.popleft()
            if queue:
                self._waiting[workspace] = queue
            self._held[workspace] += amount
            self._total += amount
            granted.set()
