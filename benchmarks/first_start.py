"""From `make run` in a fresh copy of the tree to a first prediction, and then again."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx

from benchmarks.data import heading, row
from benchmarks.harness import ROOT, Client, free_port

# The README's example.
_MEMBERS = ("random_forest", "gradient_boosting", "linear")
_SPEC = {"type": "stacking", "estimators": [{"type": name} for name in _MEMBERS]}
_ROW = {"plan": "basic", "months": 3, "fee": 14.5, "tickets": 4, "late_payments": 1}
_NOT_INHERITED = ("COVEY_", "NUMBA_", "MAKE", "PYTHONPATH", "VIRTUAL_ENV")


def copy_tree(to: Path) -> None:
    """All that git does not ignore, with changes that are not committed."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(command, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (to / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, to / name)


def predict(tree: Path, url: str) -> None:
    with Client(url, (tree / ".covey/api-key").read_text().strip()) as covey:
        while True:
            with suppress(httpx.ConnectError):
                dataset = covey.upload(tree / "examples/customers.csv")
                break
            time.sleep(0.05)
        covey.predict(covey.train(dataset, "churned", _SPEC), [_ROW])


def measure(name: str, tree: Path) -> None:
    port = free_port()
    environment = {
        **{k: v for k, v in os.environ.items() if not k.startswith(_NOT_INHERITED)},
        "COVEY_HOST": "127.0.0.1",
        "COVEY_PORT": str(port),
        "COVEY_LOG_LEVEL": "warning",
    }
    started, installed, compiled = time.perf_counter(), 0.0, 0.0
    with subprocess.Popen(
        ["make", "run"],
        cwd=tree,
        env=environment,
        stdout=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as make:
        try:
            for line in make.stdout:
                seconds = time.perf_counter() - started
                if line.startswith("Covey is at"):
                    break
                compiled = seconds
                if line.endswith("covey serve\n"):
                    installed = seconds
            else:
                raise RuntimeError("`make run` ended before it served.")
            predict(tree, f"http://127.0.0.1:{port}")
            times = (installed, compiled, seconds, time.perf_counter() - started)
            row(name, *(f"{each:.1f}" for each in times))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(make.pid, signal.SIGTERM)
            make.communicate()


def main() -> None:
    heading("Seconds until", "Installed", "Compiled", "Announced", "First prediction")
    with tempfile.TemporaryDirectory(prefix="covey-") as folder:
        copy_tree(Path(folder))
        measure("First start", Path(folder))
        measure("Second start", Path(folder))


if __name__ == "__main__":
    main()
