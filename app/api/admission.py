"""Makes a request wait its workspace's turn, and stops its work if the caller goes."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import copy_context
from functools import partial
from typing import cast

from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope

from app.api.state import state_of
from app.errors import QueueFullError
from app.isolation.pool import Isolate
from app.isolation.process import CallLimits
from app.runtime.fair_limiter import FairLimiter
from app.settings import MEGABYTE

# The key of `Held` in a request's scope.
HELD = "held"
# Such an answer keeps its request's turn until it is sent, so few are in memory.
_LARGE_ANSWER_BYTES = 32 * MEGABYTE


class Held(AsyncExitStack):
    """What a request gives back once its response has been sent, or has failed."""

    def __init__(self) -> None:
        super().__init__()
        self.limiters: set[FairLimiter] = set()


def admit(scope: Scope) -> Held:
    """Count an authenticated request as open, once. The gateway closes the stack."""
    if HELD not in scope:
        limiters, workspace = state_of(scope).limiters, scope["caller"].workspace
        if limiters.open_requests[workspace] >= limiters.max_open_requests:
            raise QueueFullError(
                "too_many_requests",
                f"This workspace has {limiters.max_open_requests:,} requests open, "
                "which is the limit. Wait for some of them.",
            )
        limiters.open_requests[workspace] += 1
        scope[HELD] = Held()
        scope[HELD].callback(limiters.open_requests.subtract, [workspace])
    held: Held = scope[HELD]
    return held


async def hold(scope: Scope, limiter: FairLimiter, amount: int = 1) -> None:
    """Wait for a share of `limiter`, and keep it until the response has been sent."""
    held = admit(scope)
    if limiter not in held.limiters:  # A repeated handler must not wait for itself.
        held.limiters.add(limiter)
        workspace = scope["caller"].workspace
        await held.enter_async_context(limiter.holding(workspace, amount))


def call_limits(
    scope: Scope, extra_seconds: float = 0, extra_bytes: int = 0
) -> CallLimits:
    state = state_of(scope)
    return CallLimits(
        state.limiters.request_memory_bytes + extra_bytes,
        state.backend.settings.request_time_limit_s + extra_seconds,
        state.limiters.memory_budgets[scope["caller"].workspace],
    )


async def run[T](
    scope: Scope,
    receive: Receive,
    limiter: FairLimiter,
    work: Callable[[Isolate], T],
    *,
    answer_bytes: Callable[[T], int] | None = None,
    extra_seconds: float = 0,
    extra_bytes: int = 0,
) -> T:
    """Run `work` on a thread, in its turn. The request's body must have been read.

    `work` gets the means to call a child process, within the settings' limits plus
    the extras. If its result is the response, `answer_bytes` gives the size of that.
    """
    state, held = state_of(scope), admit(scope)
    limits = call_limits(scope, extra_seconds, extra_bytes)
    isolate = cast(Isolate, partial(state.processes.call, limits))
    async with while_connected(receive), AsyncExitStack() as turn:
        if answer_bytes:
            await hold(scope, state.limiters.answers)
        await turn.enter_async_context(limiter.holding(scope["caller"].workspace))
        call: Callable[[], T] = partial(work, isolate)
        running = asyncio.wrap_future(state.threads.submit(copy_context().run, call))
        try:
            await asyncio.wait([running])
        except asyncio.CancelledError:
            limits.cancelled.set()
            await asyncio.gather(running, return_exceptions=True)
            raise
        result: T = running.result()
        if answer_bytes and answer_bytes(result) > _LARGE_ANSWER_BYTES:
            held.push_async_exit(turn.pop_all())
        return result


async def run_briefly[T](
    scope: Scope, limiter: FairLimiter, work: Callable[[], T]
) -> T:
    """As `run`, for work that is too short to be worth watching its caller."""
    admit(scope)
    async with limiter.holding(scope["caller"].workspace):
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(state_of(scope).threads, work)


@asynccontextmanager
async def while_connected(receive: Receive) -> AsyncIterator[None]:
    """Cancel the block, with `ClientDisconnect`, as soon as the caller leaves."""

    async def watch() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        timeout.reschedule(0)

    try:
        async with asyncio.timeout(None) as timeout:
            watcher = asyncio.create_task(watch())
            try:
                yield
            finally:
                watcher.cancel()
    except TimeoutError:
        if timeout.expired():
            raise ClientDisconnect from None
        raise
