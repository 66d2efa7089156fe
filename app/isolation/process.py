"""The parent's handle on one child process, which it holds to a request's limits."""

import multiprocessing
import os
import pickle
import secrets
import shutil
import signal
import socket
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from multiprocessing.connection import wait
from pathlib import Path
from time import monotonic, sleep
from typing import Any

import psutil

from app.errors import (
    CoveyError,
    InvalidInputError,
    QueueFullError,
    TooLargeError,
    UnavailableError,
)
from app.isolation import child
from app.isolation.memory_budget import MemoryBudget
from app.runtime.memory import resident_bytes
from app.settings import MEGABYTE, Settings

FORK_SERVER = multiprocessing.get_context("forkserver")

_TICK_S = 0.02
_TRANSFER_S = 60
_EXIT_S = 5
_RETRY_S = 2
# The system kills for lack of memory, and C++ and Rust abort for it.
_OUT_OF_MEMORY = (-signal.SIGKILL, -signal.SIGABRT)
_FORK_SERVER_GONE = 255  # The exit code of a child whose end it could not report.

# Starting a process polls all the others, and two polls at once can lose an exit code.
_polling = threading.Lock()


class CallCancelledError(Exception):
    """Nobody waits for the result any more."""


@dataclass(frozen=True)
class CallLimits:
    memory_bytes: int
    seconds: float
    budget: MemoryBudget | None = None  # that it shares with other calls
    cancelled: threading.Event = field(default_factory=threading.Event)


class IsolatedProcess:
    """Runs one call at a time. It is dead after any failure but the function's own."""

    def __init__(self, settings: Settings) -> None:
        self._temporary = Path(tempfile.gettempdir(), f"covey-{secrets.token_hex(8)}")
        # A dying fork server fails each start, and is replaced only once it has ended.
        deadline = monotonic() + _RETRY_S
        while True:
            try:
                self._start(settings)
                break
            except (EOFError, OSError, psutil.Error) as error:
                if monotonic() > deadline:
                    raise _no_process_error() from error
                sleep(_TICK_S)
        self._baseline = self._private_bytes()
        self.started = monotonic()

    @property
    def alive(self) -> bool:
        with suppress(psutil.Error):
            is_ended = self._usage.status() in (
                psutil.STATUS_ZOMBIE,
                psutil.STATUS_DEAD,
            )
            return not (is_ended or self._stream.closed) and self._usage.is_running()
        return False

    def memory_bytes(self) -> int:
        """What it has taken since it started."""
        return self._private_bytes() - self._baseline

    def call(
        self, limits: CallLimits, function: Callable[..., Any], *arguments: Any
    ) -> Any:
        try:
            result, error = self._exchange(limits, (function, arguments))
        except BaseException:
            self.kill()
            raise
        if isinstance(error, MemoryError):
            self.kill()
            raise _memory_error(limits)
        if error is not None:
            raise error
        return result

    def kill(self) -> None:
        if self._stream.closed:
            return
        # What it started may outlive it. But its id may also be another's by now.
        if self._usage.is_running() or not psutil.pid_exists(self._usage.pid):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._usage.pid, signal.SIGKILL)
        self._exit_code()
        with suppress(OSError):
            self._stream.close()
        self._socket.close()
        shutil.rmtree(self._temporary, ignore_errors=True)

    def _start(self, settings: Settings) -> None:
        with ExitStack() as unless_ready:
            self._socket, child_end = socket.socketpair()
            unless_ready.enter_context(self._socket)
            with child_end, _polling:
                self._process = FORK_SERVER.Process(
                    target=child.main, args=(child_end, settings, self._temporary)
                )
                self._process.start()
            self._socket.settimeout(_TRANSFER_S)
            self._stream = unless_ready.enter_context(self._socket.makefile("rwb"))
            pickle.load(self._stream)  # It is ready.
            self._usage = psutil.Process(self._process.pid)
            unless_ready.pop_all()

    def _exchange(self, limits: CallLimits, message: object) -> Any:
        deadline = monotonic() + limits.seconds
        try:
            child.send(self._stream, message)
            while not wait([self._socket], _TICK_S):
                if limits.cancelled.is_set():
                    raise CallCancelledError
                if (used := self.memory_bytes()) > limits.memory_bytes:
                    raise _memory_error(limits)
                if limits.budget and not limits.budget.allows(self, used):
                    raise _budget_error(limits.budget)
                if monotonic() > deadline:
                    raise _time_error(limits)
            return pickle.load(self._stream)
        except TimeoutError:
            raise _time_error(limits) from None
        except EOFError, OSError, pickle.UnpicklingError:
            raise _death_error(self._exit_code(), limits) from None
        finally:
            if limits.budget:
                limits.budget.release(self)

    def _exit_code(self) -> int | None:
        """Waits for its end."""
        wait([self._process.sentinel], _EXIT_S)
        with _polling:
            return self._process.exitcode

    def _private_bytes(self) -> int:
        """Without mapped files, such as models. An rlimit would count unused pages."""
        return resident_bytes(self._usage, with_files=False)


def _memory_error(limits: CallLimits) -> TooLargeError:
    return TooLargeError(
        "out_of_memory",
        "This request needs more memory than the server has for it: at most "
        f"{limits.memory_bytes // MEGABYTE:,} MB (COVEY_REQUEST_MEMORY_MB). Send less, "
        "or ask for less.",
    )


def _budget_error(budget: MemoryBudget) -> QueueFullError:
    return QueueFullError(
        "too_many_requests",
        "Together, this workspace's requests need more memory than their limit of "
        f"{budget.limit_bytes // MEGABYTE:,} MB. Send fewer at once.",
    )


def _time_error(limits: CallLimits) -> TooLargeError:
    return TooLargeError(
        "time_limit",
        f"This request ran past its time limit of {limits.seconds:,.4g} s "
        "(COVEY_REQUEST_TIME_LIMIT_S). Send less, or ask for less.",
    )


def _no_process_error() -> UnavailableError:
    detail = "The server has no process for this request just now. Try again shortly."
    return UnavailableError("no_process", detail)


def _death_error(code: int | None, limits: CallLimits) -> CoveyError:
    if code in _OUT_OF_MEMORY:
        return _memory_error(limits)
    if code == _FORK_SERVER_GONE:
        return _no_process_error()
    return InvalidInputError(
        "reader_crashed",
        "The process that read this request crashed. If it holds a file, that is most "
        "likely damaged: save it again, or as CSV.",
    )
