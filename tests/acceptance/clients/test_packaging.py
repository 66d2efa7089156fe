"""Covey installed away from the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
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


def pip(python, action, *arguments):
    subprocess.check_call([*UV, "pip", action, "--python", python, *arguments])


def printed(*command, cwd="/", **variables):
    """By a program that knows nothing of the checkout."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"} | variables
    return subprocess.check_output(command, cwd=cwd, env=environment, text=True)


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
    pip(python, "install", *pinned, url)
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
def test_the_server_s_install_has_the_client_and_outlives_the_client_s_own(installed):
    python = installed.with_name("python")
    assert {"train", "serve"} <= set(printed(installed, "--help").split())
    script = installed.read_bytes()

    pip(python, "install", ROOT / "client")
    assert {"train", "serve"} <= set(printed(installed, "--help").split())
    pip(python, "uninstall", "covey-client")
    # The script is the one file that both have, so it has gone.
    assert "serve" in printed(python, "-m", "covey", "--help").split()
    code = "from covey import Client, tables; print(tables.__file__)"
    assert printed(python, "-c", code).startswith(str(installed.parents[1]))
    installed.write_bytes(script)
    installed.chmod(0o755)


def test_the_client_installs_alone_and_works_beside_a_user_s_app(covey, tmp_path):
    newest = shutil.which("python3.15") or sys.executable
    subprocess.check_call([*UV, "venv", "--python", newest, tmp_path / "venv"])
    python = tmp_path / "venv" / "bin" / "python"
    pip(python, "install", ROOT / "client")
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    assert not {"app", "fastapi", "numba"} & {path.name for path in packages.iterdir()}
    assert (packages / "covey" / "py.typed").exists()

    (tmp_path / "app").mkdir()
    (tmp_path / "app" / "__init__.py").touch()
    (tmp_path / "app" / "cli.py").write_text(
        "from covey import Client\n"
        "rows = [{'x': x, 'y': x > 20} for x in range(40)]\n"
        "model = Client().train(rows, 'y', name='own', spec={'type': 'tree'})\n"
        "print(*model.predict([{'x': 0}, {'x': 39}]).prediction)\n"
    )
    own = {"COVEY_URL": str(covey.base_url), "PYTHONPATH": str(tmp_path)}
    own["COVEY_API_KEY"] = covey.headers["Authorization"].removeprefix("Bearer ")
    assert printed(python, "-m", "app.cli", cwd=tmp_path, **own) == "False True\n"
    command = python.with_name("covey")
    assert "own@1" in printed(command, "models", **own)
    assert "serve" not in printed(command, "--help", **own).split()


def test_the_server_requires_all_that_its_copy_of_the_client_does():
    server, client = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        for folder in (ROOT, ROOT / "client")
    )
    assert set(client["dependencies"]) <= set(server["dependencies"])
    assert client["scripts"] == server["scripts"]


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
    heavy = (b"numpy", b"pydantic", b"fastapi", b"httpx")
    assert not any(name in done.stderr for name in heavy)
