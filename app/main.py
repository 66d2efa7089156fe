"""The whole service as an ASGI app: `uvicorn app.main:app`."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, closing
from functools import partial
from types import FrameType

from app.api.application import create_app
from app.api.limiters import Limiters
from app.api.metrics import MetricsRecorder
from app.api.shadows import Shadows
from app.api.state import AppState
from app.isolation.pool import IsolationPool
from app.jobs.worker.pool import WorkerPool
from app.limits import MAX_CONNECTIONS
from app.runtime import logs
from app.runtime.interpreter import raise_open_file_limit, tune_for_requests
from app.runtime.last_prediction import LastPrediction
from app.services.backend import Backend
from app.services.datasets import Datasets
from app.services.dispatcher import Dispatcher
from app.services.jobs import Jobs
from app.services.keys import Keys
from app.services.models import Models
from app.services.monitoring.compaction import Compactor
from app.services.monitoring.recorder import TrafficRecorder
from app.serving.batching import Batcher
from app.serving.cache import ModelCache
from app.serving.lookup_cache import LookupCache
from app.settings import MEGABYTE, Settings


@asynccontextmanager
async def _lifespan(_: object) -> AsyncIterator[dict[str, AppState]]:
    settings = Settings()
    logs.configure(settings.log_level)
    with ExitStack() as stack:
        state = _build_state(settings, stack)
        _on_stop_signal(state.jobs.drain)
        _stop_with_supervisor()
        # The default of a few threads could all be waiting on a slow database or disk.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(32))
        tune_for_requests()
        yield {"covey": state}
        await state.shadows.close()


def _build_state(settings: Settings, stack: ExitStack) -> AppState:
    backend = stack.enter_context(closing(Backend.open(settings)))
    keys = Keys(backend)
    keys.ensure_first()
    cache = ModelCache(backend.store, settings.model_cache_mb * MEGABYTE)
    root_key = settings.api_key.get_secret_value() if settings.api_key else None
    lookups = LookupCache(backend.database, cache, root_key)
    traffic, compactor = TrafficRecorder(backend), Compactor(backend)
    compactor.start()
    pool = WorkerPool(backend, settings.workers)
    pool.start()
    open_files = raise_open_file_limit(2 * MAX_CONNECTIONS)
    processes = IsolationPool(settings, preload="app.api.preload")
    # Threads are made only as needed, and the limiters bound that.
    threads = ThreadPoolExecutor(MAX_CONNECTIONS)
    shadows = Shadows(settings, threads, traffic)
    recorder = MetricsRecorder(cache, traffic, shadows, settings.metrics_dir)
    dispatcher = Dispatcher(backend)
    dispatcher.start()
    for part in (
        cache,
        lookups,
        traffic,
        compactor,
        recorder,
        dispatcher,
        processes,
        pool,
    ):
        stack.callback(part.close)
    return AppState(
        backend=backend,
        datasets=Datasets(backend),
        jobs=Jobs(backend),
        keys=keys,
        models=Models(backend),
        lookups=lookups,
        batcher=Batcher(),
        recorder=recorder,
        traffic=traffic,
        shadows=shadows,
        last_prediction=LastPrediction(settings.traffic_file),
        limiters=Limiters(settings, open_files),
        processes=processes,
        threads=stack.enter_context(threads),
        warmed=lambda: pool.warmed and processes.warmed,
    )


def _on_stop_signal(callback: Callable[[], None]) -> None:
    """Act before uvicorn waits for open requests, which is before the lifespan ends."""

    def handle(
        previous: Callable[..., object], number: int, frame: FrameType | None
    ) -> None:
        callback()
        previous(number, frame)

    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            if callable(handler := signal.getsignal(number)):
                signal.signal(number, partial(handle, handler))


def _stop_with_supervisor() -> None:
    """As one of several HTTP processes, do not outlive the one that started them."""

    def watch(supervisor: multiprocessing.process.BaseProcess) -> None:
        supervisor.join()
        os.kill(os.getpid(), signal.SIGTERM)

    if supervisor := multiprocessing.parent_process():
        threading.Thread(target=watch, args=(supervisor,), daemon=True).start()


app = create_app(_lifespan)
