"""Where compiled kernels are kept."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from numba import config

from app.ml.kernels import moments
from app.runtime.kernel_cache import cache_folder


@pytest.fixture
def kernels(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "caches"))
    (tmp_path / "layout.py").write_text("CODES = 1")
    return tmp_path


def test_the_kernels_are_cached_in_the_chosen_folder():
    folder = cache_folder(Path(moments.__file__).parent)
    assert str(folder) == config.CACHE_DIR
    assert list(folder.rglob("moments.*"))


def test_an_edit_to_any_file_starts_a_new_cache(kernels):
    before = cache_folder(kernels)
    assert cache_folder(kernels) == before
    (kernels / "layout.py").write_text("CODES = 2")
    assert cache_folder(kernels) != before


def test_a_package_that_cannot_be_written_to_starts_from_what_it_ships(kernels):
    (kernels / "__pycache__").write_text("No folder can be made here, even by root.")
    (empty := cache_folder(kernels)).rmdir()
    shipped = kernels / "compiled" / empty.name
    shipped.mkdir(parents=True)
    (shipped / "tree.nbc").write_text("compiled")
    cache = cache_folder(kernels)
    assert cache.is_relative_to(kernels / "caches")
    assert (cache / "tree.nbc").read_text() == "compiled"


def test_a_stale_cache_is_deleted_once_no_process_uses_it(kernels):
    code = (
        "import pathlib, sys; from app.runtime.kernel_cache import cache_folder;"
        "print(cache_folder(pathlib.Path(sys.argv[1])), flush=True); sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code, kernels], **pipes) as older:
        stale = Path(older.stdout.readline().strip())
        (kernels / "layout.py").write_text("CODES = 2")
        cache_folder(kernels)
        assert stale.exists()
    assert [cache_folder(kernels)] == list(stale.parent.iterdir())


def test_a_shared_home_loses_only_caches_that_were_long_unused(kernels, monkeypatch):
    home = kernels / "shared"
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(home))
    recent, old = home / f"kernels-{'a' * 16}", home / f"kernels-{'b' * 16}"
    foreign = home / "kernels-of-another-program"
    for folder in (recent, old, foreign):
        folder.mkdir(parents=True)
    for folder in (old, foreign):
        os.utime(folder, (0, 0))
    assert {cache_folder(kernels), recent, foreign} == set(home.iterdir())
