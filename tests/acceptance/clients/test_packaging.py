"""Covey installed away from the checkout."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from numba.core.caching import UserProvidedCacheLocator

from app.ml import kernels
from app.runtime.kernel_cache import cache_folder
from benchmarks.harness import ROOT, Server
from tests.acceptance.deployment.parts import quickstart
from tests.support.machine import program
from tests.support.steps import problem

UV = [sys.executable, "-m", "uv", "--quiet"]


def snapshot(folder):
    """A repository of the working tree, so that uncommitted changes are tested too."""
    unwanted = shutil.ignore_patterns("__pycache__")
    for name in ("app", "client", "migrations"):
        shutil.copytree(ROOT / name, folder / name, ignore=unwanted)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    git = [
        program("git"),
        "-C",
        folder,
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@localhost",
    ]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Snapshot"]):
        subprocess.check_call([*git, *step])
    return folder


def ship_kernels(package):
    """Put the checkout's cache where the image has its own, to spare a compilation."""
    own = Path(kernels.__file__).parent
    cache = cache_folder(own)
    name_for = UserProvidedCacheLocator.get_suitable_cache_subpath
    for module in own.rglob("__init__.py"):
        if (compiled := cache / name_for(module)).exists():
            name = name_for(package / module.relative_to(own))
            shutil.copytree(compiled, package / "compiled" / cache.name / name)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The command, from a git URL by way of its wheel, with no extras."""
    folder = tmp_path_factory.mktemp("installed")
    url = f"git+{snapshot(folder / 'source').as_uri()}"
    subprocess.check_call([*UV, "venv", "--python", sys.executable, folder / "venv"])
    python = folder / "venv" / "bin" / "python"
    pinned = ["-c", ROOT / "constraints.txt"]
    subprocess.check_call([*UV, "pip", "install", "--python", python, *pinned, url])
    [package] = folder.glob("venv/lib/*/site-packages/app/ml/kernels")
    ship_kernels(package)
    return python.with_name("covey")


@pytest.mark.xdist_group("installed")
def test_an_installed_covey_runs_the_quickstart_and_the_console(installed):
    server = Server(workers=1)
    server.command = [installed, "serve"]
    with server, server.client() as covey:
        assert "Prediction" in quickstart(server.url, server.key).title()
        for path in ("/", "/console/main.js", "/console/plotly.min.js", "/docs"):
            assert covey.get(path).is_success
        [model] = covey.call("GET", "/v1/models")["items"]
        response = covey.get(f"/v1/models/{model['id']}/export?format=onnx")
        assert "'onnx' extra" in problem(response, 422, "missing_extra")


@pytest.mark.xdist_group("installed")
def test_a_missing_extra_is_named_at_the_start(installed):
    server = Server(dask_scheduler="tcp://127.0.0.1:1")
    done = subprocess.run(
        [installed, "worker"], env=server.environment, capture_output=True
    )
    server.close()
    assert b"'cluster' extra" in done.stderr


def test_help_imports_nothing_heavy():
    command = Path(sysconfig.get_path("scripts")) / "covey"
    done = subprocess.run(
        [sys.executable, "-X", "importtime", command, "--help"], capture_output=True
    )
    assert b"serve" in done.stdout
    assert not any(name in done.stderr for name in (b"numpy", b"pydantic", b"fastapi"))
