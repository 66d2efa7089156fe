"""compose.yaml without a Docker engine: validated, and run as plain processes."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from benchmarks.harness import ROOT, Server, free_port
from benchmarks.watching import eventually
from tests.acceptance.deployment.parts import quickstart
from tests.support import steps
from tests.support.machine import Postgres, lacking


def configured(**variables):
    """The services as Compose itself reads them, with the `dask` profile."""
    own = {
        k: v for k, v in os.environ.items() if not k.startswith("COVEY_")
    } | variables
    for compose in ("docker compose", "docker-compose"):
        command = f"{compose} --profile dask config --format json"
        done = subprocess.run(
            command, shell=True, cwd=ROOT, env=own, capture_output=True
        )
        if done.returncode == 0:
            return json.loads(done.stdout)["services"]
    return lacking("Docker Compose, and a compose.yaml that it takes")


def test_only_the_api_is_published_on_loopback_and_no_secret_has_a_default():
    services = configured()
    published = {name: s["ports"] for name, s in services.items() if "ports" in s}
    assert [(n, p["host_ip"]) for n, (p,) in published.items()] == [
        ("api", "127.0.0.1")
    ]
    assert not services["api"]["environment"]["COVEY_API_KEY"]
    assert services["postgres"]["network_mode"] == "none"
    for name, service in services.items():
        assert service["restart"] == "unless-stopped"
        assert name == "api" or service["healthcheck"]  # The API's is the image's.


def test_requests_outweigh_jobs_for_the_cores():
    weights = {name: s.get("cpu_shares", 1024) for name, s in configured().items()}
    assert min(weights["api"], weights["postgres"]) > 4 * weights["worker"]
    assert weights["worker"] == weights["dask-worker"] == 1024


def check_that_jobs_leave_a_core(api, worker):
    cores = sorted(os.sched_getaffinity(0))
    with api.client() as covey:
        dataset = steps.upload(covey)
        model = steps.train(covey, dataset)
        steps.under_way(covey, steps.submit(covey, dataset, steps.ENDLESS))
        [job], fewer = worker.workers(), cores[:-1] or cores
        eventually(lambda: job.cpu_affinity() == cores)
        eventually(
            lambda: covey.predict(model, steps.ROWS) and job.cpu_affinity() == fewer
        )


@pytest.mark.parametrize(
    "scheduler", ["", "tcp://dask-scheduler:8786"], ids=["local", "dask"]
)
def test_its_commands_and_variables_run_the_quickstart(scheduler, tmp_path):
    services = configured(COVEY_DASK_SCHEDULER=scheduler, COVEY_WORKERS="1")
    with ExitStack() as stack:
        postgres = stack.enter_context(closing(Postgres()))
        postgres.new_database("covey")
        # What containers would keep apart.
        here = {
            "/var/run/postgresql": f"{postgres.folder}&port={postgres.port}",
            "/storage": str(tmp_path),
            "dask-scheduler": "127.0.0.1",
            **{port: str(free_port()) for port in ("8786", "8787", "8790")},
        }

        def moved(text):
            for old, new in here.items():
                text = text.replace(old, new)
            return text

        def start(name):
            program, *arguments = map(moved, services[name]["command"])
            variables = {
                k: moved(v) for k, v in services[name].get("environment", {}).items()
            }
            server = stack.enter_context(closing(Server(environment=variables)))
            loopback = ["--host=127.0.0.1"] if name == "dask-worker" else []
            server.command = [
                Path(sys.executable).with_name(program),
                *arguments,
                *loopback,
            ]
            server.start(wait=name == "api")
            return server

        others = ["worker", *(["dask-scheduler", "dask-worker"] if scheduler else [])]
        started = {name: start(name) for name in [*others, "api"]}
        assert (
            "prediction" in quickstart(started["api"].url, started["api"].key).lower()
        )
        for name in others:
            _, _, *check = map(moved, services[name]["healthcheck"]["test"])
            subprocess.check_call(
                [sys.executable, *check], env=started[name].environment
            )
        if scheduler:
            assert "Structure" in started["dask-worker"].log
        elif sys.platform == "linux":
            check_that_jobs_leave_a_core(started["api"], started["worker"])
