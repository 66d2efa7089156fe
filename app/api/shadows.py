"""Scores answered requests again with a shadow version, in idle child processes."""

import asyncio
import logging
import os
from collections import Counter, deque
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from app.api.request_rows import RawRequest, RequestParser
from app.errors import CoveyError
from app.isolation.pool import IsolationPool
from app.isolation.process import CallLimits
from app.ml.monitoring.histograms import Baseline
from app.monitoring.observations import Traffic, observe, try_summarise
from app.runtime.fair_limiter import FairLimiter
from app.runtime.resource_limits import request_memory_bytes
from app.services.monitoring.recorder import TrafficRecorder
from app.serving.cache import load_in_child
from app.serving.predictions import concatenate_rows
from app.serving.routing import Destination
from app.settings import MEGABYTE, Settings
from app.storage.store import Store
from app.tabular.rows.reader import Rows

log = logging.getLogger(__name__)

_GATHER_S, _CLOSING_S = 0.05, 2
# Pickling holds the GIL, so one call takes only this much, or one larger request.
_REQUESTS_AT_ONCE, _BYTES_AT_ONCE = 200, 32_768 * 8
# Past this, a workspace's requests go unscored until its shadows have caught up.
_MOST_WAITING_BYTES = 64 * MEGABYTE
_OVERHEAD_BYTES = 1_000
_LOWEST_PRIORITY = 19


@dataclass(slots=True)
class ShadowRequest:
    raw: RawRequest
    parser: RequestParser
    received_at: int

    @property
    def size_bytes(self) -> int:
        headers = self.raw.headers.values()
        return len(self.raw.body) + sum(map(len, headers)) + _OVERHEAD_BYTES


@dataclass
class _Queue:
    """One shadow's requests. It lasts while any are waiting or being scored."""

    shadow: Destination
    waiting: deque[ShadowRequest] = field(default_factory=deque)
    added: int = 0
    finished: int = 0
    progressed: asyncio.Event = field(default_factory=asyncio.Event)


class Shadows:
    """The HTTP process never loads or runs a shadow. Use this on its event loop."""

    def __init__(
        self, settings: Settings, threads: Executor, recorder: TrafficRecorder
    ) -> None:
        # Of their own, since a process cannot get its priority back.
        self._processes = IsolationPool(
            settings, "app.api.preload", keep_one_ready=False
        )
        self._limits = request_memory_bytes(settings), settings.request_time_limit_s
        self._threads, self._recorder = threads, recorder
        self._limiter = FairLimiter(1)
        self._queues: dict[str, _Queue] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._waiting_bytes: Counter[str] = Counter()
        self.results = Counter(scored=0, failed=0, dropped=0)  # of requests

    def add(self, shadow: Destination, request: ShadowRequest) -> None:
        record = shadow.record
        if self._waiting_bytes[record.workspace] > _MOST_WAITING_BYTES:
            self.results["dropped"] += 1
            return
        self._waiting_bytes[record.workspace] += request.size_bytes
        if (queue := self._queues.get(record.id)) is None:
            queue = self._queues[record.id] = _Queue(shadow)
            self._tasks.add(task := asyncio.create_task(self._drain(queue)))
            task.add_done_callback(self._tasks.remove)
        queue.shadow = shadow
        queue.waiting.append(request)
        queue.added += 1

    async def catch_up(
        self, seconds: float, name: tuple[str, str] | None = None
    ) -> None:
        """Wait, for at most so long, for the requests so far of a workspace's name."""
        goals = [
            (queue, queue.added)
            for queue in self._queues.values()
            if name in (None, (queue.shadow.record.workspace, queue.shadow.record.name))
        ]
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for queue, goal in goals:
                    while queue.finished < goal:
                        await queue.progressed.wait()

    async def close(self) -> None:
        await self.catch_up(_CLOSING_S)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._processes.close()

    async def _drain(self, queue: _Queue) -> None:
        try:
            while queue.waiting:
                if len(queue.waiting) < _REQUESTS_AT_ONCE:
                    await asyncio.sleep(_GATHER_S)
                await self._score_some(queue.shadow, queue.waiting)
                queue.finished = queue.added - len(queue.waiting)
                queue.progressed.set()  # This wakes those who are waiting now.
                queue.progressed.clear()
        finally:
            del self._queues[queue.shadow.record.id]

    async def _score_some(
        self, shadow: Destination, queue: deque[ShadowRequest]
    ) -> None:
        requests: list[ShadowRequest] = []
        workspace, size = shadow.record.workspace, 0
        while queue and len(requests) < _REQUESTS_AT_ONCE and size < _BYTES_AT_ONCE:
            requests.append(queue.popleft())
            size += requests[-1].size_bytes
        limits, scored = CallLimits(*self._limits), 0
        call = partial(self._processes.call, limits, _score, shadow, requests)
        try:
            async with self._limiter.holding(workspace):
                scored, *counted = await asyncio.wrap_future(self._threads.submit(call))
            self._recorder.add(shadow.record, *counted)
        except Exception as error:
            log.warning("The shadow %s failed: %s", shadow.record.id, error)
        finally:
            limits.cancelled.set()
            self._waiting_bytes[workspace] -= size
            self.results.update(scored=scored, failed=len(requests) - scored)


def _score(
    store: Store, shadow: Destination, requests: list[ShadowRequest]
) -> tuple[int, Baseline, Traffic | None]:
    """How many of the requests the version could read, and their traffic."""
    os.setpriority(os.PRIO_PROCESS, 0, _LOWEST_PRIORITY)
    loaded, read = load_in_child(store, shadow.record), []
    model, keeping = loaded.model, shadow.keeping
    baseline = loaded.histograms.baseline
    for request in requests:
        with suppress(CoveyError):
            batches, _ = request.parser(loaded, request.raw)
            rows = concatenate_rows(loaded, batches, keeping)
            model.check_exposure(rows.values)
            read.append((rows, request.received_at))
    if not read:
        return 0, baseline, None
    joined = Rows.joined([rows for rows, _ in read])
    ends = np.cumsum([len(rows.values) for rows, _ in read])
    each = np.split(model.predict(joined.values, joined.texts), ends[:-1])
    seen = [
        observe(model, rows, outputs, keeping, time)
        for (rows, time), outputs in zip(read, each, strict=True)
    ]
    return len(read), baseline, try_summarise(loaded.histograms, seen)
