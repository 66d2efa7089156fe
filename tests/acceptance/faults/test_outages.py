"""A database that is away, a disk that is full, and a file that is damaged."""

import io
import pickle
import subprocess
from contextlib import closing
from pathlib import Path

import joblib
import pytest

from benchmarks.harness import Server
from benchmarks.watching import eventually
from tests.support import steps
from tests.support.machine import Postgres, lacking, program
from tests.support.steps import ENDLESS, ROWS, problem

SMALL_DISK = 'mount -t tmpfs -o size=24m none "$0" && exec "$@"'


def test_a_database_restart_gives_503_loses_nothing_and_heals():
    with (
        closing(Postgres()) as postgres,
        Server(database_url=postgres.new_database(), workers=1) as server,
        server.client() as covey,
    ):
        dataset = steps.upload(covey)
        job = steps.running(
            covey, steps.submit(covey, dataset, ENDLESS | {"n_estimators": 30})
        )
        postgres.stop()
        problem(covey.get("/v1/jobs"), 503)
        problem(covey.get("/readyz"), 503)
        assert covey.get("/healthz").is_success
        postgres.start()
        eventually(lambda: covey.get("/readyz").is_success)
        assert covey.predict(covey.finish(job)["model_id"], ROWS)["predictions"] == [
            "no",
            "yes",
        ]
        assert len(steps.listed(covey, "models")) == 1


def test_a_full_disk_gives_507_loses_nothing_and_heals(database_url, tmp_path):
    # The small disk exists for the server alone, so the test reaches it through /proc.
    alone = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", SMALL_DISK]
    if subprocess.run([*alone, tmp_path, "true"], check=False).returncode:
        lacking("a mount namespace")
    settings = {
        "database_url": database_url,
        "api_key": "k" * 32,
        "workers": 1,
    }
    server = Server(prefix=[*alone, tmp_path], data_dir=tmp_path / "data", **settings)
    with server, server.client() as covey:
        filler = Path(f"/proc/{server.process.pid}/root{tmp_path}/filler")
        dataset = steps.upload(covey)
        model = steps.train(covey, dataset)
        with steps.frozen(server.workers()):
            job = steps.running(covey, steps.submit(covey, dataset))
            with pytest.raises(OSError, match="No space"):
                filler.write_bytes(bytes(30 * 2**20))
        file = {"file": ("t.csv", steps.customers())}
        assert "disk" in problem(covey.post("/v1/datasets", files=file), 507)
        assert covey.predict(model, ROWS)["predictions"] == ["no", "yes"]
        eventually(lambda: "waiting for the store" in server.log)
        filler.unlink()
        assert covey.finish(job)["attempts"] == 1
        assert steps.upload(covey)["rows"] == 80
        assert (
            len(steps.listed(covey, "datasets"))
            == len(steps.listed(covey, "models"))
            == 2
        )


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
