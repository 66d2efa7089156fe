"""The order in which workspaces get a limiter's capacity."""

import asyncio
import random
from collections import Counter

from app.runtime.fair_limiter import FairLimiter


class Requests:
    """Each is named like `a1`, for its workspace, and runs until it is ended."""

    def __init__(self, capacity):
        self.limiter, self.tasks, self.running = FairLimiter(capacity), {}, {}

    async def start(self, *names, amount=1):
        for name in names:
            self.tasks[name] = asyncio.create_task(self._hold(name, amount))
        return await self._settled()

    async def end(self, *names):
        for name in names:
            self.tasks.pop(name).cancel()
        return await self._settled()

    async def _hold(self, name, amount):
        async with self.limiter.holding(name[0], amount):
            self.running[name] = amount
            try:
                await asyncio.Event().wait()
            finally:
                del self.running[name]

    async def _settled(self):
        for _ in range(4):
            await asyncio.sleep(0)
        return " ".join(sorted(self.running))


def test_a_workspace_takes_everything_and_another_still_starts_and_gets_its_half():
    async def check():
        requests = Requests(4)
        assert await requests.start(*(f"a{n}" for n in range(6))) == "a0 a1 a2 a3"
        assert await requests.start("b0", "b1", "b2") == "a0 a1 a2 a3 b0"
        assert await requests.end("a0", "a1") == "a2 a3 b0 b1"
        assert await requests.end("a2") == "a3 a4 b0 b1"

    asyncio.run(check())


def test_many_workspaces_stay_within_three_times_the_capacity_and_take_turns():
    async def check():
        requests = Requests(1)
        assert await requests.start("a0", "b0", "c0", "d0", "a1") == "a0 b0 c0"
        assert await requests.end("a0") == "b0 c0 d0"

    asyncio.run(check())


def test_a_large_amount_is_not_passed_by_small_ones():
    async def check():
        requests = Requests(10)
        await requests.start("a0", amount=6)
        await requests.start("a1", amount=6)
        assert await requests.start("a2") == "a0"
        assert await requests.end("a1") == "a0 a2"

    asyncio.run(check())


def test_nothing_is_leaked_or_overdrawn_in_any_order_of_arrivals_and_cancellations():
    async def check(draw):
        requests = Requests(4)
        for n in range(200):
            await requests.start(f"{draw.choice('abcd')}{n}", amount=draw.randint(1, 4))
            ending = draw.choices([0, 1, 3], [5, 3, 1])[0]
            live = list(requests.tasks)
            await requests.end(*draw.sample(live, min(ending, len(live))))
            held = Counter()
            for name, amount in requests.running.items():
                held[name[0]] += amount
            assert held.total() <= 12
            assert max(held.values(), default=0) <= 4
            assert bool(held) == bool(requests.tasks)
        await requests.end(*requests.tasks)
        assert await requests.start("a0", "a1", amount=2) == "a0 a1"

    for seed in range(10):
        asyncio.run(check(random.Random(seed)))
