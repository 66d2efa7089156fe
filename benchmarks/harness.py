"""A real Covey server on loopback, and a small client. Tests and benchmarks share it.

with Server() as server, server.client() as covey:
    dataset = covey.upload(Path("churn.csv"))
    model = covey.train(dataset, "churned", {"type": "random_forest"})
    covey.predict(model, [{"age": 39}])
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import httpx
import orjson
import psutil

Json = dict[str, Any]

COVEY = (sys.executable, "-c", "from app.cli import main; main()")
ROOT = Path(__file__).parents[1]
# The first start on a machine compiles every kernel.
_START_S = 280
# Loading the certificates anew would cost each client more than its requests do.
_TLS = httpx.create_ssl_context()


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Client(httpx.Client):
    """httpx with a key, plus the usual steps. Those raise unless they succeed."""

    def __init__(self, url: str, key: str | None) -> None:
        headers = {} if key is None else {"Authorization": f"Bearer {key}"}
        super().__init__(
            base_url=url, headers=headers, timeout=600, trust_env=False, verify=_TLS
        )

    def call(self, method: str, path: str, body: Any = None, **options: Any) -> Any:
        response = self.request(method, path, json=body, **options)
        if response.is_error:
            raise RuntimeError(
                f"{method} {path}: {response.status_code} {response.text}"
            )
        return orjson.loads(response.content) if response.content else None

    def upload(
        self, content: Path | bytes | str, filename: str = "table.csv", **options: Any
    ) -> Json:
        """Upload a file, or the text or bytes of one. `options` say how to read it."""
        if isinstance(content, Path):
            with content.open("rb") as file:
                return self._upload((content.name, file), options)
        return self._upload((filename, content), options)

    def submit(
        self, dataset: Json, target: str, spec: Json | None = None, **fields: Any
    ) -> Json:
        body = {"dataset_id": dataset["id"], "target": target, **fields}
        return self.call("POST", "/v1/jobs", body | ({"spec": spec} if spec else {}))

    def wait(self, job: Json) -> Json:
        """The job once it has ended, however it ended."""
        while job["status"] in ("queued", "running"):
            job = self.call("GET", f"/v1/jobs/{job['id']}?wait=30")
        return job

    def finish(self, job: Json) -> Json:
        """The job once it has succeeded."""
        job = self.wait(job)
        if job["status"] != "succeeded":
            raise RuntimeError(f"The job {job['status']}: {job['error']}")
        return job

    def train(
        self, dataset: Json, target: str, spec: Json | None = None, **fields: Any
    ) -> Json:
        job = self.finish(self.submit(dataset, target, spec, **fields))
        return self.call("GET", f"/v1/models/{job['model_id']}")

    def predict(self, model: Json | str, rows: Sequence[Mapping[str, Any]]) -> Json:
        ref = model if isinstance(model, str) else model["id"]
        return self.call("POST", f"/v1/models/{ref}/predict", {"rows": rows})

    def rows(self, dataset: Json, limit: int = 100) -> list[Json]:
        return self.call("GET", f"/v1/datasets/{dataset['id']}/rows?limit={limit}")[
            "rows"
        ]

    def _upload(self, file: tuple[str, Any], options: Json) -> Json:
        data = {"options": orjson.dumps(options).decode()} if options else None
        return self.call("POST", "/v1/datasets", files={"file": file}, data=data)


class Server:
    """`covey serve` as a process. Keywords are settings: `workers=1` is COVEY_WORKERS.

    Without `data_dir` it gets a temporary folder. `prefix` wraps the command, as in
    `("taskset", "-c", "0")`. `command=("worker",)` runs jobs only.
    """

    def __init__(
        self,
        *,
        command: Sequence[str] = ("serve",),
        prefix: Sequence[str] = (),
        environment: Mapping[str, str] | None = None,
        **settings: object,
    ) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="covey-"))
        self.data_dir = Path(str(settings.get("data_dir", self._folder / "data")))
        self.log_file = self._folder / "log"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        own = {"host": "127.0.0.1", "port": self.port, "data_dir": self.data_dir}
        self.environment = {
            **{k: v for k, v in os.environ.items() if not k.startswith("COVEY_")},
            **{
                f"COVEY_{k.upper()}": str(v)
                for k, v in (settings | own).items()
                if v is not None
            },
            **(environment or {}),
        }
        # Without cached bytecode, every start takes more than twice as long.
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        self.command = [*prefix, *COVEY, *command]
        self._serves = command[0] == "serve"
        self._log_start = 0
        self.process: subprocess.Popen[bytes] | None = None

    @property
    def key(self) -> str:
        given = self.environment.get("COVEY_API_KEY")
        return given or (self.data_dir / "api-key").read_text().strip()

    @property
    def log(self) -> str:
        return self.log_file.read_text()

    def client(self, key: str | None = None) -> Client:
        return Client(self.url, key or self.key)

    def descendants(self) -> list[psutil.Process]:
        assert self.process is not None
        return psutil.Process(self.process.pid).children(recursive=True)

    def processes(self) -> list[psutil.Process]:
        assert self.process is not None
        return [psutil.Process(self.process.pid), *self.descendants()]

    def workers(self) -> list[psutil.Process]:
        """The live processes that run jobs."""
        found = []
        for process in self.descendants():
            with suppress(psutil.NoSuchProcess):
                if "app.jobs.tasks.process" in process.cmdline():
                    found.append(process)
        return found

    def request_processes(self) -> list[psutil.Process]:
        """The live children of the fork server."""
        found = []
        for process in self.descendants():
            with suppress(psutil.NoSuchProcess):
                if "forkserver" in " ".join(process.parent().cmdline()):
                    found.append(process)
        return found

    def start(self, *, wait: bool = True) -> None:
        with self.log_file.open("ab") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(
                self.command, cwd=ROOT, env=self.environment, stdout=log, stderr=log
            )
        if wait and self._serves:
            self.wait_until_ready()

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_S
        with Client(self.url, None) as client:
            while self.process and self.process.poll() is None:
                with suppress(httpx.TransportError):
                    if client.get("/readyz").is_success:
                        return
                news = self.log_file.read_bytes()[self._log_start :]
                if time.monotonic() > deadline or b"will be replaced" in news:
                    break
                time.sleep(0.1)
        self.stop(signal.SIGKILL)
        raise RuntimeError(f"The server did not get ready:\n{self.log[-6000:]}")

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int | None:
        """Signal the server, and give its exit code. Its data stays for `start`."""
        if self.process is None:
            return None
        self.process.send_signal(how)
        try:
            return self.process.wait(timeout=40)
        finally:
            self.process.kill()

    def restart(self, how: signal.Signals = signal.SIGTERM) -> None:
        self.stop(how)
        self.start()

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Run another `covey` command with this server's settings."""
        return subprocess.run(
            [*COVEY, *arguments],
            cwd=ROOT,
            env=self.environment,
            capture_output=True,
            text=True,
            check=False,
        )

    def close(self) -> None:
        self.stop()
        shutil.rmtree(self._folder, ignore_errors=True)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
