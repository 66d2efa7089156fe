"""Waiting for a shadow."""

import asyncio
from types import SimpleNamespace

from app.api.shadows import Shadows
from app.settings import Settings

SHADOW = SimpleNamespace(record=SimpleNamespace(id="1", workspace="w", name="churn"))


class NeverIdle(Shadows):
    """Scores one request at a time, while one more arrives."""

    scored = 0

    async def _score_some(self, shadow, queue):
        self.add(shadow, queue.popleft())
        self.scored += 1


def test_catching_up_waits_only_for_the_requests_before_it():
    async def scored_on_catching_up():
        shadows = NeverIdle(Settings(), None, None)
        for _ in range(3):
            shadows.add(SHADOW, SimpleNamespace(size_bytes=1))
        await shadows.catch_up(5, ("w", "churn"))
        scored = shadows.scored
        await shadows.close()
        return scored

    assert asyncio.run(scored_on_catching_up()) == 3
