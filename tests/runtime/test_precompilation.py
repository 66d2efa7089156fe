"""Compiling ahead, in real processes, on a small package of kernels."""

import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from app.ml.kernels import compiling

# It notes each import, and then waits or fails if a file of that name tells it to.
_FAKE_MODULE = """
import os, pathlib, time
with open("imports", "a") as imports:
    imports.write(f"{__name__} {os.getpid()}\\n")
while pathlib.Path("wait").exists():
    time.sleep(0.01)
assert not pathlib.Path("fail").exists(), "A mistake in a kernel"
kernel = id

@kernel
def function(): ...
"""
_REAL_MODULE = """
from fake.compiling import kernel

@kernel
def double(number: int) -> int:
    return 2 * number
"""
_COMPILE = """
import fake, signal, sys
from app.runtime.precompilation import compile_kernels
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
compile_kernels(fake, print)
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "fake/large").mkdir(parents=True)
    for name, source in {
        "__init__": "",
        "small": _FAKE_MODULE,
        "large/__init__": "",
        "large/entry": _FAKE_MODULE,
        "large/steps": "# A step.\n" * 100,
    }.items():
        (tmp_path / f"fake/{name}.py").write_text(source)
    environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")}
    environment["PYTHONPATH"] = os.pathsep.join([str(tmp_path), *sys.path])
    started = []

    def start(code=_COMPILE, **variables):
        process = subprocess.Popen(
            [sys.executable, "-c", code],
            cwd=tmp_path,
            env=environment | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        started.append(process)
        return process

    yield start
    (tmp_path / "wait").unlink(missing_ok=True)
    for process in started:
        with process:
            process.kill()


def output(process):
    text = process.communicate(timeout=60)[0]
    assert process.returncode == 0, text
    return text


def imported(folder):
    return (folder / "imports").read_text().split()[::2]


def start_and_hold(start, folder):
    """A compilation that is in its first module, and the process that imports that."""
    (folder / "wait").touch()
    (folder / "imports").touch()
    process, deadline = start(), time.monotonic() + 60
    while not imported(folder):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return process, psutil.Process(int((folder / "imports").read_text().split()[1]))


def test_processes_that_start_together_compile_each_module_once(start, tmp_path):
    texts = [output(process) for process in [start(), start(), start()]]
    assert sorted(imported(tmp_path)) == ["fake.large.entry", "fake.small"]
    assert sum("2 of 2" in text for text in texts) == 1
    assert output(start()) == ""


def test_the_module_with_the_most_source_comes_first(start):
    lines = output(start(LOKY_MAX_CPU_COUNT="1")).splitlines()
    assert lines[1:] == ["  1 of 2: large.entry", "  2 of 2: small"]


def test_other_compiler_options_compile_anew(start):
    output(start())
    assert "2 of 2" in output(start(NUMBA_BOUNDSCHECK="1"))


def test_another_process_takes_over_from_one_that_is_killed(start, tmp_path):
    first, importer = start_and_hold(start, tmp_path)
    second = start()
    first.kill()
    importer.kill()
    (tmp_path / "wait").unlink()
    assert "2 of 2" in output(second)


def test_a_killed_importer_does_not_fail_the_start(start, tmp_path):
    process, importer = start_and_hold(start, tmp_path)
    importer.kill()
    (tmp_path / "wait").unlink()
    assert "2 of 2" in output(process)


def test_a_stopped_start_leaves_no_process_behind(start, tmp_path):
    process, importer = start_and_hold(start, tmp_path)
    process.terminate()
    output(process)
    assert not importer.is_running()


def test_a_modules_error_is_shown_and_the_next_start_tries_again(start, tmp_path):
    (tmp_path / "fail").touch()
    assert "A mistake in a kernel" in start().communicate(timeout=60)[0]
    (tmp_path / "fail").unlink()
    assert "2 of 2" in output(start())


def test_processes_that_import_a_kernel_together_compile_it_once(start, tmp_path):
    (tmp_path / "fake/compiling.py").write_text(Path(compiling.__file__).read_text())
    (tmp_path / "fake/real.py").write_text(_REAL_MODULE)
    code = "from fake.real import double as d; print(d(21), len(d.stats.cache_misses))"
    texts = [output(process) for process in [start(code), start(code)]]
    assert sorted(texts) == ["42 0\n", "42 1\n"]
