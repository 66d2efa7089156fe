"""The parent's handle on one worker process."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing import Pipe

import psutil

from app.jobs.contracts.messages import RunTask, Stop
from app.runtime.last_prediction import LastPrediction, share_cores
from app.runtime.memory import resident_bytes
from app.settings import Settings

_ENVIRONMENT = {
    # Idle OpenMP threads that spin for long take the cores from other jobs. Those that
    # sleep at once make a booster, whose steps are tiny, several times slower.
    "GOMP_SPINCOUNT": "10000",
    "KMP_BLOCKTIME": "1",
    # Jobs run whole fits side by side, which beats threading each matrix product.
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}
# Imports make many objects and no garbage. The arguments name the module, for `ps`.
_MAIN = (
    "import gc, importlib, sys; gc.disable(); "
    "importlib.import_module(sys.argv[1]).main(int(sys.argv[2]))"
)


class ChildDiedError(Exception):
    """The worker process has exited. The message says how."""


class ChildProcess:
    """A worker subprocess and the pipe to it.

    On Linux it is killed when the *thread* that made it ends, so make it on a thread
    that outlives it.
    """

    def __init__(self, settings: Settings, threads: int) -> None:
        self._pipe, child_end = Pipe()
        # The child imports what we do, and nothing from the current folder (-P).
        environment = {"PYTHONPATH": os.pathsep.join(sys.path), **_ENVIRONMENT}
        with child_end:
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-c",
                    _MAIN,
                    "app.jobs.tasks.process",
                    str(child_end.fileno()),
                ],
                stdin=subprocess.DEVNULL,
                pass_fds=[child_end.fileno()],
                env={**os.environ, "OMP_NUM_THREADS": str(threads), **environment},
            )
        self._usage = psutil.Process(self._process.pid)
        self._last_prediction = LastPrediction(settings.traffic_file)
        self._leaves_a_core = False
        self._pipe.send((settings, threads))

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def send(self, message: RunTask | Stop) -> None:
        with suppress(OSError):  # If it has died, `receive` will say so.
            self._pipe.send(message)

    def receive(self, timeout: float) -> object | None:
        self._give_way_to_predictions()
        try:
            message: object = self._pipe.recv() if self._pipe.poll(timeout) else None
        except EOFError, OSError:
            self.kill()
            raise ChildDiedError(_describe(self._process.returncode)) from None
        return message

    def memory_bytes(self) -> int:
        return resident_bytes(self._usage, with_files=True)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self._pipe.close()

    def _give_way_to_predictions(self) -> None:
        if (is_serving := self._last_prediction.is_recent()) != self._leaves_a_core:
            self._leaves_a_core = is_serving
            share_cores(self._process.pid, leave_one=is_serving)


def _describe(code: int) -> str:
    if code == -signal.SIGKILL:
        return "was killed, most likely by the system for lack of memory"
    return f"crashed ({signal.strsignal(-code) if code < 0 else f'exit code {code}'})"
