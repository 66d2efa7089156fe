"""The whole service as an ASGI app: `uvicorn app.main:app`."""

import asyncio
import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, closing
from functools import partial
from types import FrameType

import joblib
from anyio import CapacityLimiter

from app.api.application import create_app
from app.api.metrics import MetricsRecorder
from app.api.state import AppState
from app.jobs.worker.pool import WorkerPool
from app.runtime import logs
from app.runtime.allocator import reuse_blocks
from app.runtime.prediction_traffic import PredictionTraffic
from app.services.backend import Backend
from app.services.datasets import Datasets
from app.services.jobs import Jobs
from app.services.keys import Keys
from app.services.models import Models
from app.services.submissions import Submissions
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
        _tune_interpreter()
        yield {"covey": state}


def _build_state(settings: Settings, stack: ExitStack) -> AppState:
    backend = stack.enter_context(closing(Backend.open(settings)))
    keys = Keys(backend)
    keys.ensure_first()
    cache = ModelCache(backend.store, settings.model_cache_mb * MEGABYTE)
    root_key = settings.api_key.get_secret_value() if settings.api_key else None
    lookups = LookupCache(backend.database, cache, root_key)
    recorder = MetricsRecorder(cache, settings.metrics_dir)
    pool = WorkerPool(backend, settings.workers)
    pool.start()
    for part in (cache, lookups, recorder, pool):
        stack.callback(part.close)
    return AppState(
        backend=backend,
        datasets=Datasets(backend),
        jobs=Jobs(backend),
        keys=keys,
        models=Models(backend),
        submissions=Submissions(backend),
        lookups=lookups,
        recorder=recorder,
        traffic=PredictionTraffic(settings.traffic_file),
        scorers=stack.enter_context(ThreadPoolExecutor(joblib.cpu_count() + 1)),
        ingestions=CapacityLimiter(2),
        explainers=CapacityLimiter(max(1, joblib.cpu_count() // 2)),
        workers_warmed=lambda: pool.warmed,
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


def _tune_interpreter() -> None:
    reuse_blocks(4 * MEGABYTE)  # An upload's batches.
    # The default of a few threads could all be waiting on a slow database or disk.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(32))
    # A busy thread keeps the event loop waiting for this long, each time.
    sys.setswitchinterval(0.0005)
    # Parsing JSON rows makes thousands of containers, and none of them is in a cycle.
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()


app = create_app(_lifespan)
