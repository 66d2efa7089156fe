"""What monitoring costs a prediction, and how it copes with millions that are kept."""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks import wrk
from benchmarks.data import heading, row, upload
from benchmarks.harness import Client, Server, free_port
from benchmarks.peers import RIVALS
from benchmarks.serving import (
    SPECS,
    as_lists,
    blocks,
    onnx_python,
    peer_server,
    training_and_rows,
)

_PEER, _DEFAULT = "FastAPI + ONNX", "default"
_SETTINGS = {
    _DEFAULT: {},
    "ids": {"id_column": "id"},
    "rows": {"id_column": "id", "keep_rows": 0.1},
    "shadow": {},
}
_ROUNDS = 9
_PARQUET = {"Content-Type": "application/vnd.apache.parquet"}


def prepare(covey: Client, train: pd.DataFrame) -> None:
    """The same model under a name for each setting."""
    dataset = upload(covey, train)
    for kind, spec in SPECS.items():
        for setting, monitor in _SETTINGS.items():
            path = f"/v1/models/{kind}-{setting}"
            for version in (1, 2) if setting == "shadow" else (1,):
                covey.train(
                    dataset,
                    "y",
                    spec,
                    name=f"{kind}-{setting}",
                    validation={"method": "none"},
                )
                covey.call(
                    "PUT",
                    f"{path}@{version}/aliases/production",
                    {"shadow": version == 2},
                )
            covey.call("PUT", f"{path}/monitor", monitor)


def rates(server: Server, rows: pd.DataFrame, folder: Path) -> None:
    """Each round tries all in turn, so that the machine's noise affects them alike."""
    heading("Requests/s", "Rows", "Monitor", "Median", f"/ {_DEFAULT}", f"/ {_PEER}")
    with_ids = rows.astype(object).assign(id=range(len(rows)))
    for kind in SPECS:
        with ExitStack() as stack:
            port, model = free_port(), folder / f"{kind}.onnx"
            command = onnx_python(), RIVALS / "onnx_app.py", model, port
            peer = stack.enter_context(peer_server(port, *command))
            targets = {_PEER: (f"{peer}/predict", rows)} | {
                setting: (
                    f"{server.url}/v1/models/{kind}-{setting}/predict",
                    with_ids if monitor else rows,
                )
                for setting, monitor in _SETTINGS.items()
            }
            for size in (1, 1000):
                runs = {
                    name: partial(
                        wrk.post,
                        url,
                        list(map(as_lists, blocks(table, size))),
                        server.key,
                        seconds=1 if size == 1 else 3,
                    )
                    for name, (url, table) in targets.items()
                }
                _report(kind, size, runs, _ROUNDS if size == 1 else 3)


def wait_until_idle() -> None:
    while psutil.cpu_percent(0.1) > 20:
        pass


def _report(
    kind: str, size: int, runs: dict[str, Callable[[], wrk.Rate]], rounds: int
) -> None:
    found: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            found[name].append(run().per_second)
            wait_until_idle()  # A run leaves requests in hand, and a shadow a backlog.
    for name, own in found.items():
        ratios = (
            np.median(np.divide(own, found[other])) for other in (_DEFAULT, _PEER)
        )
        median = f"{statistics.median(own):,.0f}"
        row(kind, size, name, median, *(f"{ratio:.2f}" for ratio in ratios))


def at_scale(covey: Client, train: pd.DataFrame, millions: int = 5) -> None:
    path, size = "/v1/models/booster-rows", 500_000
    table = train.sample(size, replace=True, random_state=0)
    for start in range(10**7, 10**7 + millions * 10**6, size):
        table = table.assign(id=range(start, start + size))
        covey.post(
            f"{path}/predict", content=table.to_parquet(), headers=_PARQUET
        ).raise_for_status()

    def outcomes(count: int) -> None:
        body = table[["id", "y"]][:count].to_parquet()
        receipt = covey.call("POST", f"{path}/outcomes", content=body, headers=_PARQUET)
        assert receipt["matched"] == count

    heading(f"With {millions} million predictions kept", "Seconds")
    steps: dict[str, Callable[[], object]] = {
        "1 outcome": partial(outcomes, 1),
        f"{size:,} outcomes": partial(outcomes, size),
        "The monitor": partial(covey.call, "GET", f"{path}/monitor"),
        "A dataset of a tenth": lambda: covey.finish(
            covey.call("POST", f"{path}/traffic")
        ),
    }
    for name, step in steps.items():
        started = time.perf_counter()
        step()
        row(name, f"{time.perf_counter() - started:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with a manifest")
    parser.add_argument("--set", default="adult", help="one with two classes")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        train, rows = training_and_rows(given.data, given.set, folder)
        subprocess.check_output([onnx_python(), RIVALS / "serving.py", folder])
        with Server(data_dir=folder / "data") as server, server.client() as covey:
            prepare(covey, train)
        with Server(
            data_dir=folder / "data", workers=0, prefix=wrk.SERVER_CORE
        ) as server:
            rates(server, rows, folder)
        with Server(data_dir=folder / "data") as server, server.client() as covey:
            at_scale(covey, train)


if __name__ == "__main__":
    main()
