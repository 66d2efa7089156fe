"""Mixed load on a real server: for a long time, or while its processes are killed."""

import argparse
import random
import signal
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import httpx
import psutil

from benchmarks.data import heading, row
from benchmarks.harness import ROOT, Client, Json, Server
from benchmarks.watching import eventually
from tests.support.machine import Postgres

_TABLE = (ROOT / "examples" / "customers.csv").read_bytes()
ROW = {"plan": "basic", "months": 3, "fee": 14.5, "tickets": 4, "late_payments": 1}
_NAME = "churn"
_SPECS = [
    {"type": "random_forest", "n_estimators": 300},
    {"type": "gradient_boosting"},
    {"type": "stacking", "estimators": [{"type": "xgboost"}, {"type": "linear"}]},
]
# A test kills far more often than life does, so a job needs more attempts than usual.
SETTINGS = {"job_lease_s": 3, "job_attempts": 1000}


@dataclass
class Load:
    """Requests of every common kind, and a ledger of what was acknowledged."""

    server: Server
    seed: int
    datasets: list[str] = field(default_factory=list)
    jobs: list[Json] = field(default_factory=list)
    answers: dict[str, Json] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    requests: int = 0

    @contextmanager
    def running(self) -> Iterator[None]:
        done = threading.Event()
        thread = threading.Thread(target=self._run, args=(done,))
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def _run(self, done: threading.Event) -> None:
        draw = random.Random(self.seed)
        with self.server.client() as covey:
            while not done.wait(0.01):
                try:
                    self._step(covey, draw)
                except httpx.TransportError:
                    time.sleep(0.05)
                except Exception as error:
                    self.errors.append(repr(error))

    def _step(self, covey: Client, draw: random.Random) -> None:
        self.requests += 1
        kind = draw.choices(["upload", "delete", "train", "predict"], [1, 2, 4, 20])[0]
        file = {"file": ("table.csv", _TABLE)}
        if kind == "upload" or not self.datasets:
            self.datasets.append(_create(covey, "datasets", files=file)["id"])
        elif kind == "delete":
            path = f"/v1/datasets/{_create(covey, 'datasets', files=file)['id']}"
            # It is a 404 if an earlier try was done, and only its answer lost.
            assert _until_heard(lambda: covey.delete(path)).status_code in (204, 404)
        elif kind == "train":
            if len(covey.call("GET", "/v1/jobs?status=queued")["items"]) < 2:
                body = {"dataset_id": draw.choice(self.datasets), "target": "churned"}
                body |= {"spec": draw.choice(_SPECS), "name": _NAME}
                self.jobs.append(_create(covey, "jobs", body=body))
        elif models := covey.call("GET", "/v1/models?limit=10")["items"]:
            id = draw.choice(models)["id"]
            answer = covey.predict(id, [ROW])
            assert self.answers.setdefault(id, answer) == answer

    def audit(self, covey: Client) -> None:
        """Fails unless everything that was acknowledged is there, once and whole."""
        assert self.errors == []
        ended = [covey.finish(job) for job in self.jobs]
        assert _ids(covey, "jobs") == Counter(job["id"] for job in ended)
        models = _ids(covey, "models")
        assert models == Counter(job["model_id"] for job in ended)
        assert models.keys() >= self.answers.keys()
        for id in models:
            answer = covey.predict(id, [ROW])
            assert self.answers.get(id, answer) == answer
        datasets = _ids(covey, "datasets")
        assert datasets == Counter(self.datasets)
        for id in datasets:
            assert len(covey.rows({"id": id}, 1000)) == 1000
        # An upload's folder is spared for a few leases.
        folder, deadline = self.server.data_dir, time.monotonic() + 45
        while left := (
            len([*folder.glob("objects/*"), *folder.glob("tmp/*")])
            - len(models)
            - len(datasets)
        ):
            assert time.monotonic() < deadline, f"{left} folders have no owner"
            time.sleep(0.2)


def _until_heard[Answer](send: Callable[[], Answer]) -> Answer:
    for _ in range(3000):
        with suppress(httpx.TransportError):
            return send()
        time.sleep(0.05)
    raise TimeoutError("The server did not come back.")


def _create(covey: Client, things: str, **content: Any) -> Json:
    """Every try has one idempotency key, so exactly one thing must come of them."""
    content["headers"] = {"Idempotency-Key": uuid.uuid4().hex}
    return _until_heard(lambda: covey.call("POST", f"/v1/{things}", **content))


def _ids(covey: Client, things: str) -> Counter[str]:
    ids, query = Counter(), {"limit": 1000}
    while True:
        page = covey.call("GET", f"/v1/{things}", params=query)
        ids.update(item["id"] for item in page["items"])
        if page["next_cursor"] is None:
            return ids
        query["cursor"] = page["next_cursor"]


def crash(server: Server, kills: int, seed: int = 0) -> Load:
    """Kill the server, or else a worker, at random moments under load. Then audit.

    At least one job succeeds before each kill, so that kills meet every stage of one.
    """
    draw, load = random.Random(seed), Load(server, seed)
    with load.running():
        for number in range(kills):
            _wait_for_a_new_model(server)
            time.sleep(draw.uniform(0, 1))
            if number % 2:
                draw.choice(server.workers()).kill()
                continue
            children = server.descendants()
            server.stop(signal.SIGKILL)
            assert not _outlive(children), "A process outlived its parent"
            server.start()
    with server.client() as covey:
        load.audit(covey)
    return load


def _wait_for_a_new_model(server: Server) -> None:
    with server.client() as covey:

        def newest() -> int:
            """All the models have one name, so their versions count them."""
            response = covey.get(f"/v1/models/{_NAME}@latest")
            if response.status_code == 404:
                return 0
            return response.raise_for_status().json()["version"]

        before = newest()
        eventually(lambda: newest() > before)


def _outlive(processes: list[psutil.Process]) -> bool:
    for _ in range(100):
        alive = False
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                alive |= process.status() != psutil.STATUS_ZOMBIE
        if not alive:
            break
        time.sleep(0.05)
    return alive


def soak(server: Server, minutes: int) -> None:
    load = Load(server, seed=0)
    heading("Minute", "Requests", "Jobs", "Server MiB", "Largest worker MiB")
    with load.running():
        for minute in range(1, minutes + 1):
            time.sleep(60)
            own, *workers = map(
                _private, [psutil.Process(server.process.pid), *server.workers()]
            )
            row(minute, load.requests, len(load.jobs), own, max(workers))
    with server.client() as covey:
        load.audit(covey)


def _private(process: psutil.Process) -> int:
    """Less mapped files, which the model cache bounds and the system may drop."""
    memory = process.memory_info()
    return (memory.rss - memory.shared) >> 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    database = parser.add_mutually_exclusive_group()
    database.add_argument(
        "--database-url", help="of an empty database; by default SQLite"
    )
    database.add_argument(
        "--postgres", action="store_true", help="start one of its own"
    )
    given = parser.parse_args()
    if given.kills:
        started, url = time.monotonic(), given.database_url
        with ExitStack() as stack:
            if given.postgres:
                url = stack.enter_context(closing(Postgres())).new_database()
            server = stack.enter_context(Server(database_url=url, **SETTINGS))
            load = crash(server, given.kills, given.seed)
        print(
            f"{given.kills} kills in {time.monotonic() - started:.0f} s: all "
            f"{len(load.jobs)} jobs and {len(load.datasets)} uploads are there once "
            "and whole, and no other file is."
        )
    if given.minutes:
        with Server(model_cache_mb=64) as server:
            soak(server, given.minutes)


if __name__ == "__main__":
    main()
