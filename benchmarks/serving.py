"""Serving on one core, beside a tuned FastAPI app on ONNX Runtime and MLServer."""

import argparse
import io
import json
import socket
import subprocess
import tempfile
import time
import timeit
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx
import joblib
import numpy as np
import pandas as pd

from benchmarks import wrk
from benchmarks.data import generated, heading, problems, row, upload
from benchmarks.harness import Client, Json, Server, free_port
from benchmarks.peers import RIVALS, peer_python

SPECS = {
    "forest": {"type": "random_forest"},
    "booster": {"type": "xgboost", "n_estimators": 300},
}
_UNVALIDATED = {"method": "none"}


def onnx_python() -> str:
    libraries = (
        "onnxruntime skl2onnx onnxmltools xgboost-cpu scikit-learn-intelex pandas"
    )
    return peer_python(
        "serving", *libraries.split(), "fastapi", "uvicorn[standard]", "orjson"
    )


def mlserver_python() -> str:
    # MLServer 1.7 supports no later Python.
    libraries = "mlserver mlserver-sklearn xgboost-cpu uvloop<0.22"
    return peer_python("mlserver", *libraries.split(), base="3.12")


@contextmanager
def peer_server(port: int, *command: object) -> Iterator[str]:
    url, quiet = f"http://127.0.0.1:{port}", subprocess.DEVNULL
    process = subprocess.Popen(
        [*wrk.SERVER_CORE, *map(str, command)], stdout=quiet, stderr=quiet
    )
    try:
        while process.poll() is None:
            time.sleep(1)
            try:
                httpx.get(url, trust_env=False)
            except httpx.TransportError:
                continue
            time.sleep(3)  # MLServer listens before it has loaded its model.
            yield url
            return
        raise RuntimeError(f"It did not start: {command}")
    finally:
        process.kill()
        process.wait()


def blocks(rows: pd.DataFrame, size: int) -> list[pd.DataFrame]:
    return [rows[i : i + size] for i in range(0, min(len(rows) - size + 1, 5000), size)]


def as_lists(rows: pd.DataFrame) -> Json:
    return {"columns": list(rows), "data": rows.to_numpy().tolist()}


def as_tensor(rows: pd.DataFrame) -> Json:
    data = rows.to_numpy().ravel().tolist()
    tensor = {"name": "x", "shape": rows.shape, "datatype": "FP32", "data": data}
    return {"inputs": [tensor], "outputs": [{"name": "predict_proba"}]}


def predictors(covey: Client, rows: pd.DataFrame, folder: Path) -> None:
    command = [*wrk.SERVER_CORE, onnx_python(), RIVALS / "serving.py", folder]
    peers = json.loads(subprocess.check_output(command).splitlines()[-1])
    heading("Predictor alone", "Peer", "Covey rows/s", "Peer rows/s", "Speed-up")
    for name in SPECS:
        export = covey.get(f"/v1/models/{name}@1/export").content
        model, values = (
            joblib.load(io.BytesIO(export)).model_,
            np.ascontiguousarray(rows),
        )
        ours = len(rows) / min(
            timeit.repeat(partial(model.predict, values), number=1, repeat=7)
        )
        for peer, theirs in peers[name].items():
            row(name, peer, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1f}x")


def requests(server: Server, rows: pd.DataFrame, folder: Path) -> None:
    sizes = {size: blocks(rows, size) for size in (1, 1000)}
    names = ("Covey `data`", "Covey `rows`", "FastAPI + ONNX", "MLServer")
    heading("Requests/s", "Rows", *names, "/ FastAPI", "/ MLServer")
    for name in SPECS:
        rates: dict[int, list[float]] = {size: [] for size in sizes}

        def measure(url: str, form: object, key: str = "") -> None:
            for size, parts in sizes.items():
                bodies = [form(part) for part in parts]
                runs = [wrk.post(url, bodies, key, seconds=3) for _ in range(2)]
                rates[size].append(max(run.per_second for run in runs))  # noqa: B023

        url = f"{server.url}/v1/models/{name}@1/predict"
        measure(url, as_lists, server.key)
        measure(url, lambda part: {"rows": part.to_dict("records")}, server.key)
        port, model = free_port(), folder / f"{name}.onnx"
        with peer_server(
            port, onnx_python(), RIVALS / "onnx_app.py", model, port
        ) as url:
            measure(f"{url}/predict", as_lists)
        command = [
            mlserver_python(),
            RIVALS / "mlserver_app.py",
            folder / "matrices.npz",
        ]
        with peer_server(port := free_port(), *command, name, port, free_port()) as url:
            measure(f"{url}/v2/models/model/infer", as_tensor)
        for size, (lists, records, *peers) in rates.items():
            ratios = [f"{lists / peer:.1f}x, {records / peer:.1f}x" for peer in peers]
            row(name, size, *(f"{rate:,.0f}" for rate in rates[size]), *ratios)


def p99_ms(server: Server, bodies: list[Json], seconds: int = 5) -> float:
    """Of requests sent one after another, over a bare socket."""
    head = "POST /v1/models/forest@1/predict HTTP/1.1\r\nHost: covey\r\n"
    head += f"Authorization: Bearer {server.key}"
    texts = map(json.dumps, bodies)
    sent = [f"{head}\r\nContent-Length: {len(t)}\r\n\r\n{t}".encode() for t in texts]
    times, ends = [], time.perf_counter() + seconds
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        while (started := time.perf_counter()) < ends:
            connection.sendall(sent[len(times) % len(sent)])
            assert connection.recv(65_536).startswith(b"HTTP/1.1 200")
            times.append(time.perf_counter() - started)
    return float(np.quantile(times, 0.99) * 1e3)


def while_training(
    server: Server, covey: Client, dataset: Json, rows: pd.DataFrame
) -> None:
    bodies = [as_lists(part) for part in blocks(rows, 1)]
    url = f"{server.url}/v1/models/forest@1/predict"

    def measure(name: str) -> None:
        corrected = wrk.post(url, bodies, server.key, connections=1).p99_ms
        row(name, f"{p99_ms(server, bodies):.2f}", f"{corrected:.2f}")

    heading("One row's p99, ms", "Of requests", "By wrk, which weighs stalls by time")
    measure("Idle")
    endless = {"type": "bagging", "estimator": SPECS["booster"], "n_estimators": 1000}
    job = covey.submit(dataset, "y", endless, validation=_UNVALIDATED)
    time.sleep(1)
    measure("Training on all cores")
    covey.call("POST", f"/v1/jobs/{job['id']}/cancel")


def processes(data_dir: Path, rows: pd.DataFrame) -> None:
    """On all cores, which wrk shares. Pages that processes share are held only once."""
    heading("Processes", "1 row, requests/s", "1,000 rows", "Models mapped, MB", "Held")
    for count in (1, 2):
        with Server(data_dir=data_dir, workers=0, processes=count) as server:
            time.sleep(10)  # One process is enough to answer /readyz.
            url, rates = f"{server.url}/v1/models/forest@1/predict", []
            for size in (1, 1000):
                bodies = [as_lists(part) for part in blocks(rows, size)]
                runs = [wrk.post(url, bodies, server.key) for _ in range(3)]
                rates.append(f"{max(run.per_second for run in runs):,.0f}")
            family = server.processes()
            maps = [m for p in family for m in p.memory_maps() if ".joblib" in m.path]
            mapped, held = (sum(getattr(m, n) for m in maps) for n in ("rss", "pss"))
            row(count, *rates, f"{mapped / 1e6:.1f}", f"{held / 1e6:.1f}")


def training_and_rows(
    data: Path | None, name: str, folder: Path
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table with the target `y`, and rows to score. `folder` gets the peers' copy."""
    problem = generated("two classes", 50_000, 20, classes=2)
    if data:
        problem = next(problems(data, [name]))
    problem.frame = problem.encoded().rename(columns={problem.target: "y"})
    train, test = problem.split()
    rows = test.drop(columns="y")
    np.savez(folder / "matrices.npz", train[list(rows)], train["y"].astype(int), rows)
    return train, rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with a manifest")
    parser.add_argument("--set", default="adult", help="one with two classes")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        train, rows = training_and_rows(given.data, given.set, folder)
        with Server(data_dir=folder / "data") as server, server.client() as covey:
            dataset = upload(covey, train)
            for name, spec in SPECS.items():
                covey.train(dataset, "y", spec, name=name, validation=_UNVALIDATED)
            predictors(covey, rows, folder)
            while_training(server, covey, dataset, rows)
        with Server(
            data_dir=folder / "data", workers=0, prefix=wrk.SERVER_CORE
        ) as server:
            requests(server, rows, folder)
        processes(folder / "data", rows)


if __name__ == "__main__":
    main()
