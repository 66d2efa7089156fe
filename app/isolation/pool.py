"""Keeps child processes for reuse. New ones are forked, which takes milliseconds."""

import logging
import threading
from collections.abc import Callable, Generator, Iterator
from time import monotonic
from typing import Any, Protocol

from app.isolation import child
from app.isolation.process import FORK_SERVER, CallLimits, IsolatedProcess
from app.settings import MEGABYTE, Settings
from app.storage.store import Store

log = logging.getLogger(__name__)

# A process keeps memory that it has freed, and the files of models since deleted.
_LIFETIME_S = 60
_MAX_IDLE_BYTES = 256 * MEGABYTE
_TICK_S = 0.5


class Isolate(Protocol):
    """Calls `function(store, *arguments)` in a child process, within limits.

    The function must belong to a module, and its arguments and result must pickle.
    """

    def __call__[*Ts, T](
        self, function: Callable[[Store, *Ts], T], /, *arguments: *Ts
    ) -> T: ...


class IsolationPool:
    """It does not limit how many run at once. Processes start with `preload` loaded."""

    def __init__(
        self, settings: Settings, preload: str, *, keep_one_ready: bool = True
    ) -> None:
        FORK_SERVER.set_forkserver_preload([preload])
        self._settings = settings
        self._keep_one_ready = keep_one_ready
        self._idle: list[IsolatedProcess] = []
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._maintenance = threading.Thread(
            target=self._maintain, name="isolation", daemon=True
        )
        self.warmed = False
        self._maintenance.start()

    def call(
        self, limits: CallLimits, function: Callable[..., Any], /, *arguments: Any
    ) -> Any:
        process = self._take()
        try:
            return process.call(limits, function, *arguments)
        finally:
            self._put_back(process)

    def stream[*Ts](
        self,
        limits: CallLimits,
        function: Callable[[Store, *Ts], Iterator[bytes]],
        /,
        *arguments: *Ts,
    ) -> Generator[bytes]:
        """A generator's pieces, from one process. The time limit is for each piece."""
        process = self._take()
        try:
            process.call(limits, child.start_stream, function, arguments)
            yield from iter(lambda: process.call(limits, child.next_piece), None)
        except GeneratorExit:
            process.kill()
            raise
        finally:
            self._put_back(process)

    def close(self) -> None:
        self._closed.set()
        self._maintenance.join()

    def _take(self) -> IsolatedProcess:
        while True:
            with self._lock:
                process = self._idle.pop() if self._idle else None
            if process is None:
                return IsolatedProcess(self._settings)
            if process.alive:
                return process
            process.kill()

    def _put_back(self, process: IsolatedProcess) -> None:
        with self._lock:
            if self._is_reusable(process):
                return self._idle.append(process)
        return process.kill()

    def _is_reusable(self, process: IsolatedProcess) -> bool:
        return (
            not self._closed.is_set()
            and monotonic() - process.started < _LIFETIME_S
            and process.alive
            and process.memory_bytes() < _MAX_IDLE_BYTES
        )

    def _maintain(self) -> None:
        """Retire old processes, and start one if none is ready."""
        while not self._closed.is_set():
            try:
                self._retire()
                if self._keep_one_ready and not self._idle:
                    self._put_back(IsolatedProcess(self._settings))
                self.warmed = True
            except Exception:
                log.exception("Could not start a process for requests")
            self._closed.wait(_TICK_S)
        self._retire()

    def _retire(self) -> None:
        with self._lock:
            retired = [p for p in self._idle if not self._is_reusable(p)]
            self._idle = [p for p in self._idle if p not in retired]
        for process in retired:
            process.kill()
