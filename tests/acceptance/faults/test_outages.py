"""A database that is away, a disk that is full, and a file that is damaged."""

import io
import pickle
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import joblib

from benchmarks.harness import ROOT, Server
from benchmarks.watching import eventually
from tests.support import steps
from tests.support.machine import Postgres, lacking, program
from tests.support.steps import ENDLESS, ROWS, problem

SMALL_DISK = 'mount -t tmpfs -o size=32m none "$0" && echo && exec cat'
KEY = "k" * 32
WAITING = "waiting for disk space"
LARGE_FOREST = {"type": "random_forest", "n_estimators": 40, "min_samples_leaf": 1}


def test_a_database_that_stops_or_freezes_gives_503_loses_nothing_and_heals():
    with (
        closing(Postgres()) as postgres,
        Server(database_url=postgres.new_database(), workers=1) as server,
        server.client() as covey,
        ThreadPoolExecutor(100) as callers,
    ):
        dataset = steps.upload(covey)
        model = steps.train(covey, dataset)
        spec = ENDLESS | {"n_estimators": 30}
        with steps.frozen(server.workers()):
            job = steps.running(covey, steps.submit(covey, dataset, spec))
            postgres.stop()
            assert "cannot be reached" in problem(covey.get("/v1/jobs"), 503)
            problem(covey.get("/readyz"), 503)
            assert covey.get("/healthz").is_success
            postgres.start()
            eventually(lambda: covey.get("/readyz").is_success)
            time.sleep(1)  # For the next poll of the catalog, which empties the caches.
            covey.predict(model, ROWS)

        with postgres.frozen():
            started = time.monotonic()
            answers = callers.map(covey.get, ["/v1/jobs", "/readyz"] * 49)
            assert covey.get("/healthz").is_success
            assert covey.predict(model, ROWS)["predictions"] == ["no", "yes"]
            for answer in answers:
                assert "does not answer" in problem(answer, 503)
            for _ in range(10):  # By now the outage is known, and nobody waits.
                problem(covey.delete(f"/v1/models/{model['id']}"), 503)
            assert time.monotonic() - started < 20
        eventually(lambda: covey.get("/readyz").is_success)
        job = covey.finish(job)
        assert job["attempts"] == 1
        assert covey.predict(job["model_id"], ROWS)["predictions"] == ["no", "yes"]
        assert len(steps.listed(covey, "models")) == 2


class SmallDisk:
    """A tmpfs in a mount namespace of its own, which the test reaches through /proc."""

    def __init__(self, folder, pid):
        self._filler = Path(f"/proc/{pid}/root{folder}/filler")
        enter = [program("nsenter"), f"--target={pid}", "--user", "--mount"]
        self.settings = {
            "prefix": [*enter, "--preserve-credentials", f"--wd={ROOT}"],
            "data_dir": folder / "data",
            "api_key": KEY,
            "workers": 1,
        }

    def fill(self, leaving=0):
        with self._filler.open("ab", buffering=0) as file:
            with suppress(OSError):
                while True:
                    file.write(bytes(2**20))
            if leaving:
                file.truncate(file.tell() - leaving)

    def empty(self):
        self._filler.unlink()


@contextmanager
def small_disk(folder):
    alone = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", SMALL_DISK]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*alone, folder], **pipes) as holder:
        if not holder.stdout.readline():
            lacking("a mount namespace")
        yield SmallDisk(folder, holder.pid)


def test_a_full_disk_gives_507_loses_nothing_and_heals(database_url, tmp_path):
    with (
        small_disk(tmp_path) as disk,
        Server(database_url=database_url, **disk.settings) as server,
        server.client() as covey,
    ):
        dataset = steps.upload(covey)
        model = steps.train(covey, dataset)
        with steps.frozen(server.workers()):
            job = steps.running(covey, steps.submit(covey, dataset))
            disk.fill()
        file = {"file": ("t.csv", steps.customers())}
        assert "disk" in problem(covey.post("/v1/datasets", files=file), 507)
        assert covey.predict(model, ROWS)["predictions"] == ["no", "yes"]
        eventually(lambda: "waiting for the store" in server.log)
        disk.empty()
        assert covey.finish(job)["attempts"] == 1
        assert steps.upload(covey)["rows"] == 80
        assert len(steps.listed(covey, "datasets")) == 2
        assert len(steps.listed(covey, "models")) == 2


def test_a_full_disk_is_freed_through_the_api_and_a_large_model_waits(tmp_path):
    with (
        small_disk(tmp_path) as disk,
        Server(job_attempts=1, job_lease_s=2, **disk.settings) as server,
        server.client() as covey,
    ):
        noise = random.Random(0)
        rows = (
            f"{noise.random()},{noise.random()},{noise.random()}\n"
            for _ in range(10_000)
        )
        table = covey.upload("x,y,churned\n" + "".join(rows))
        datasets = [steps.upload(covey) for _ in range(10)]

        disk.fill(leaving=3 * 2**20)
        large = steps.submit(covey, table, LARGE_FOREST)
        eventually(
            lambda: steps.job_now(covey, large)["stage"] in (WAITING, "succeeded")
        )
        assert steps.job_now(covey, large)["stage"] == WAITING
        model = steps.train(covey, datasets[0])  # Other jobs go on.
        time.sleep(3)  # Longer than its lease.
        assert server.log.count("The job is waiting for disk space") == 1
        disk.empty()
        large = covey.finish(large)
        assert large["attempts"] == 1

        alias = f"/v1/models/{model['id']}/aliases/production"
        covey.call("PUT", alias)
        with steps.frozen(server.workers()):
            jobs = [steps.submit(covey, datasets[0]) for _ in range(60)]
            disk.fill()
            body = {"dataset_id": table["id"], "target": "churned"}
            problem(covey.post("/v1/jobs", json=body), 507)
            for job in jobs:
                steps.cancel(covey, job)
        server.stop(signal.SIGTERM)
        disk.fill()
        server.start()
        for path in (
            *(f"/v1/jobs/{job['id']}" for job in jobs),
            *(f"/v1/datasets/{dataset['id']}" for dataset in datasets),
            alias,
            f"/v1/models/{model['id']}",
            f"/v1/models/{large['model_id']}",
        ):
            disk.fill()  # As a log that goes on growing would.
            covey.call("DELETE", path)
        assert steps.upload(covey)["rows"] == 80


class Trap:
    """Unpickling this makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_no_pickle_is_loaded_from_a_request_or_a_damaged_file(server, covey, tmp_path):
    trap, dataset = Trap(tmp_path / "sprung"), steps.upload(covey)
    model = steps.train(covey, dataset)
    joblib.dump(trap, file := io.BytesIO())
    for content in (file.getvalue(), pickle.dumps(trap)):
        problem(covey.post("/v1/datasets", files={"file": ("m.joblib", content)}), 422)
        headers = {"Content-Type": "application/octet-stream"}
        url = f"/v1/models/{model['id']}/predict"
        problem(covey.post(url, content=content, headers=headers), 422)

    before = steps.stored(server)
    model = steps.train(covey, dataset)
    [folder] = steps.stored(server) - before
    joblib.dump(trap, folder / "other")
    (folder / "other").replace(folder / "model.joblib")
    body = {"dataset_id": dataset["id"]}
    job = covey.call("POST", f"/v1/models/{model['id']}/batch-predictions", body)
    assert covey.wait(job)["error"]["code"] == "artifact_damaged"
    assert not trap.path.exists()
