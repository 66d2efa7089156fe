"""One job's connection to the Dask scheduler, made again whenever it is lost."""

import asyncio
import logging
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

import dask
from distributed import Client, KilledWorker, Security
from distributed.client import ClosedClientError

from app.errors import CoveyError
from app.jobs.dask import entry
from app.jobs.dask.cancellation import CancellationPlugin
from app.jobs.dask.protocol import PROGRESS_TOPIC, VERSION, SerializedWorkUnit
from app.settings import Settings

log = logging.getLogger(__name__)

_POLL_S = 0.5
_CONNECT_TIMEOUT_S = 5
_REPLY_TIMEOUT_S = 30
_NO_SCHEDULER = "waiting for the Dask scheduler, which cannot be reached"
_NO_WORKERS = "waiting for a Dask worker: the scheduler has none"

# Work units that carry a fold's rows are large on purpose.
dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"})


class SchedulerConnection:
    """A Dask client that reconnects. Its coroutines all run on one event loop."""

    def __init__(self, settings: Settings) -> None:
        self.threads = 0  # The cluster's last known thread count above zero.
        self.waiting_reason: str | None = "waiting for the Dask scheduler"
        self.closing = asyncio.Event()
        self._settings = settings
        self._client: Any = None
        self._connected = asyncio.Event()
        self._listeners: dict[str, Callable[[float], None]] = {}

    async def stay_connected(self, job: str) -> None:
        """Connect, and do so again as often as needed, until `closing` is set."""
        security = _security(self._settings)
        while not self.closing.is_set():
            try:
                async with Client(
                    self._settings.dask_scheduler,
                    asynchronous=True,
                    set_as_default=False,
                    direct_to_workers=False,
                    security=security,
                    timeout=_CONNECT_TIMEOUT_S,
                ) as client:
                    await self._watch(client, job)
            except (OSError, ClosedClientError) as error:
                if self.waiting_reason != _NO_SCHEDULER:
                    cause = error.__cause__ or error
                    log.warning("Cannot reach the Dask scheduler: %r", cause)
                self.waiting_reason = _NO_SCHEDULER
            await self._pause()

    async def run(
        self, unit: SerializedWorkUnit, on_progress: Callable[[float], None]
    ) -> bytes:
        """The unit's pickled result. If its worker is lost, Dask runs it on another."""
        while True:
            await self._connected.wait()
            key = f"covey-{uuid.uuid4().hex}"
            self._listeners[key] = on_progress
            try:
                result: bytes = await self._client.submit(
                    entry.run_work_unit, VERSION, unit, key=key, fifo_timeout="0s"
                )
            except OSError, CancelledError, ClosedClientError:
                # The scheduler was lost with the unit, so submit it again.
                await asyncio.sleep(_POLL_S)
            except KilledWorker as error:
                raise CoveyError(
                    "worker_died",
                    "One Dask worker after another died on the same piece of this job, "
                    "most likely for lack of memory. Give the workers more, or use "
                    "fewer rows or a smaller ensemble.",
                ) from error
            except Exception as error:
                log.exception("Dask could not run a work unit")
                raise _mismatch_error() from error
            else:
                return result
            finally:
                del self._listeners[key]

    async def _watch(self, client: Any, job: str) -> None:
        await asyncio.wait_for(_register_plugin(client), _REPLY_TIMEOUT_S)
        client.subscribe_topic(PROGRESS_TOPIC, self._on_progress)
        self._client = client
        self._connected.set()
        try:
            while not self.closing.is_set():
                if client.status != "running":
                    raise ConnectionResetError("The connection was lost.")
                workers = await asyncio.wait_for(client.nthreads(), _REPLY_TIMEOUT_S)
                self.threads = sum(workers.values()) or self.threads
                self.waiting_reason = None if workers else _NO_WORKERS
                await self._pause()
        finally:
            self._connected.clear()
        with suppress(Exception):  # A worker that misses this has a timer.
            await asyncio.wait_for(client.run(entry.release_job, job), _POLL_S)

    async def _pause(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.closing.wait(), _POLL_S)

    def _on_progress(self, event: tuple[float, dict[str, Any]]) -> None:
        _, message = event
        if on_progress := self._listeners.get(message["key"]):
            on_progress(message["fraction"])


async def _register_plugin(client: Any) -> None:
    """The scheduler keeps the plugin, and gives it to workers that join later."""
    try:
        await client.register_plugin(CancellationPlugin())
    except OSError, ClosedClientError:
        raise
    except Exception as error:
        log.exception("A Dask worker could not load Covey's plugin")
        # Left registered, it would keep every such worker from starting.
        with suppress(Exception):
            await client.unregister_worker_plugin(CancellationPlugin.name)
        raise _mismatch_error() from error


def _mismatch_error() -> CoveyError:
    return CoveyError(
        "cluster_mismatch",
        "The Dask cluster could not run the job. Its scheduler and workers need the "
        "same versions of Covey and Dask as this server.",
    )


def _security(settings: Settings) -> Security:
    if settings.dask_tls_ca is None:
        return Security()
    return Security(
        require_encryption=True,
        tls_ca_file=str(settings.dask_tls_ca),
        tls_client_cert=str(settings.dask_tls_cert),
        tls_client_key=str(settings.dask_tls_key),
    )
