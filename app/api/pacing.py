"""Spreads a burst of small pieces of work over turns of the event loop."""

import asyncio

_IN_ONE_TURN = 4


class Pacer:
    """Hundreds in one turn would keep every prediction waiting for all of them."""

    def __init__(self) -> None:
        self._places = asyncio.Semaphore(_IN_ONE_TURN)

    async def wait(self) -> None:
        await self._places.acquire()
        asyncio.get_running_loop().call_soon(self._places.release)
