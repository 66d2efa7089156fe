"""Submits one job's work units to a Dask cluster, from any of the job's threads."""

import asyncio
import threading
import time
import uuid
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from app.jobs.dask.connection import SchedulerConnection
from app.jobs.dask.protocol import SerializedWorkUnit
from app.jobs.dask.references import References
from app.ml.context import Context, WorkUnit
from app.settings import Settings
from app.storage.store import Store

_POLL_S = 0.01


class DaskCluster:
    """Implements `Cluster`. It connects when a context is first asked for."""

    def __init__(self, settings: Settings, job_id: str) -> None:
        self._job = f"{job_id}.{uuid.uuid4().hex[:8]}"  # Attempts share nothing.
        self._storage_url = settings.storage_url or settings.data_dir.as_uri()
        self._references = References()
        self._openers: list[bytes] = []
        self._connection = SchedulerConnection(settings)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._failure: Exception | None = None
        self._lock = threading.Lock()

    @property
    def threads(self) -> int:
        return self._connection.threads

    def context(self, threads: int, report: Callable[[float, str], None]) -> Context:
        """Waits for a worker. Whenever there is none, the job's stage says why."""

        def on_progress(fraction: float, stage: str) -> None:
            if self._failure is not None:
                raise self._failure
            report(fraction, self._connection.waiting_reason or stage)

        if self._loop is None:
            self._connect()
        while not self.threads:
            on_progress(0, "starting")
            time.sleep(_POLL_S)
        return Context.local(threads, on_progress, self)

    def share_stored(
        self, value: object, opener: Callable[[Store], AbstractContextManager[Any]]
    ) -> None:
        with self._lock:
            self._openers.append(self._references.dumps(opener))
            self._references.add(len(self._openers) - 1, value)

    def share(self, value: object, make: Callable[[], object]) -> None:
        self.share_stored(value, partial(_call_factory, make))

    def start(
        self,
        function: Callable[[Any, Context], Any],
        units: Sequence[tuple[WorkUnit, Callable[[float], None]]],
    ) -> list[Future[dict[int, Any]]]:
        assert self._loop is not None
        if not units:
            return []
        dumps = self._references.dumps
        packed = zlib.compress(dumps(function), level=1)
        serialized = partial(
            SerializedWorkUnit, self._job, self._storage_url, (*self._openers,), packed
        )
        return [
            asyncio.run_coroutine_threadsafe(
                self._run(serialized(dumps(unit)), advance), self._loop
            )
            for unit, advance in units
        ]

    def close(self) -> None:
        """Drops the connection in the background, which stops every running unit."""
        if self._loop is not None and self._failure is None:
            self._loop.call_soon_threadsafe(self._connection.closing.set)

    def _connect(self) -> None:
        runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = runner.get_loop()

        def serve() -> None:
            with runner:  # On the way out it cancels the units' coroutines.
                try:
                    runner.run(self._connection.stay_connected(self._job))
                except Exception as error:
                    self._failure = error

        threading.Thread(target=serve, name="dask", daemon=True).start()

    async def _run(
        self, unit: SerializedWorkUnit, advance: Callable[[float], None]
    ) -> dict[int, Any]:
        reported = 0.0

        def on_progress(fraction: float) -> None:
            nonlocal reported
            if fraction > reported:  # A unit that is run again starts from 0.
                advance(fraction - reported)
                reported = fraction

        result = self._references.loads(await self._connection.run(unit, on_progress))
        if isinstance(result, BaseException):
            raise result
        on_progress(1.0)
        results: dict[int, Any] = result
        return results


def _call_factory(
    make: Callable[[], object], store: Store
) -> AbstractContextManager[object]:
    return nullcontext(make())
