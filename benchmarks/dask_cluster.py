"""A real Dask scheduler and workers, as processes on loopback. Tests share it too."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from benchmarks.harness import ROOT, free_port
from benchmarks.watching import eventually

_PRIVATE = ("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0")


class DaskCluster:
    """Nothing runs until it is started. `tls` is a CA file, a certificate and a key."""

    def __init__(
        self, environment: Mapping[str, str] | None = None, tls: Sequence[Path] = ()
    ) -> None:
        self._port = free_port()
        self.address = f"{'tls' if tls else 'tcp'}://127.0.0.1:{self._port}"
        self.scheduler: subprocess.Popen[bytes] | None = None
        self.workers: list[subprocess.Popen[bytes]] = []
        self._folder = Path(tempfile.mkdtemp(prefix="covey-dask-"))
        self._started: list[subprocess.Popen[bytes]] = []
        self._environment = {
            **os.environ,
            "DASK_TEMPORARY_DIRECTORY": str(self._folder),
            "PYTHONDONTWRITEBYTECODE": "",
            **(environment or {}),
        }
        flags = ("--tls-ca-file", "--tls-cert", "--tls-key")
        self._tls = [f"{flag}={file}" for flag, file in zip(flags, tls, strict=False)]

    @property
    def log(self) -> str:
        return (self._folder / "log").read_text()

    def start_scheduler(self) -> None:
        self.scheduler = self._start("scheduler", f"--port={self._port}")

    def start_workers(self, count: int) -> None:
        """Have this many live workers, of one thread each, and wait until they join."""
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        joined = self.log.count("Registered to:") + count - len(self.workers)
        options = ("--nthreads=1", "--no-nanny", "--preload=app.jobs.dask.worker")
        while len(self.workers) < count:
            self.workers.append(self._start("worker", self.address, *options))
        eventually(lambda: self.log.count("Registered to:") >= joined)

    def close(self) -> None:
        for process in self._started:
            process.kill()
            process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _start(self, *arguments: str) -> subprocess.Popen[bytes]:
        with (self._folder / "log").open("ab") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *_PRIVATE, *self._tls],
                cwd=ROOT,
                env=self._environment,
                stdout=log,
                stderr=log,
            )
        self._started.append(process)
        return process

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
