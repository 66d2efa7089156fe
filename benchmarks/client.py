"""The client against what a user would write by hand, and how soon a command ends."""

import argparse
import io
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import pandas as pd

from benchmarks.data import heading, row
from benchmarks.harness import Server
from benchmarks.uploads import mixed
from covey import Client

_SPEC = {"type": "gradient_boosting", "n_estimators": 100}
_PREDICT = "/v1/models/bench/predict"
# By hand too, a large table must be cut to fit the limit on a body.
_ROWS_BY_HAND = 200_000


def milliseconds(work: Callable[[], object], seconds: float) -> str:
    """The median of as many runs as fit, but for the first if there are more."""
    times = []
    while len(times) < 2 or sum(times) < seconds:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return f"{1000 * statistics.median(times[1:]):,.1f}"


def by_hand(
    send: Callable[[pd.DataFrame], pd.DataFrame], frame: pd.DataFrame
) -> pd.DataFrame:
    starts = range(0, len(frame), _ROWS_BY_HAND)
    answers = [send(frame[start : start + _ROWS_BY_HAND]) for start in starts]
    return pd.concat(answers).set_axis(frame.index)


def as_json(http: httpx.Client, frame: pd.DataFrame) -> pd.DataFrame:
    body = f'{{"rows": {frame.to_json(orient="records", date_format="iso")}}}'
    answer = http.post(_PREDICT, content=body).raise_for_status().json()
    scored = pd.DataFrame(answer["probabilities"], columns=answer["classes"])
    return scored.assign(prediction=answer["predictions"])


def as_csv(http: httpx.Client, frame: pd.DataFrame) -> pd.DataFrame:
    headers = dict.fromkeys(("Content-Type", "Accept"), "text/csv")
    answer = http.post(_PREDICT, content=frame.to_csv(index=False), headers=headers)
    return pd.read_csv(io.BytesIO(answer.raise_for_status().content))


def upload_by_hand(http: httpx.Client, write: Callable[[], str]) -> None:
    http.post("/v1/datasets", files={"file": write().encode()}).raise_for_status()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="the largest table")
    parser.add_argument("--seconds", type=float, default=3, help="for each figure")
    given = parser.parse_args()
    timed = partial(milliseconds, seconds=given.seconds)
    frame = mixed(np.random.default_rng(0), given.rows).to_pandas()

    with (
        Server() as server,
        server.client() as http,
        Client(server.url, server.key, progress=False) as covey,
    ):
        training = frame[:100_000].drop(columns="id")
        covey.train(training, "label", name="bench", spec=_SPEC).promote()
        model, new = covey.model("bench"), frame.drop(columns="label")

        heading("From a DataFrame, ms", "Client", "JSON records by hand", "CSV by hand")
        for count in (1, 1_000, given.rows):
            ways = [partial(by_hand, partial(way, http)) for way in (as_json, as_csv)]
            times = [timed(partial(way, new[:count])) for way in (model.predict, *ways)]
            row(f"Predict {count:,}", *times)
        writers = (
            partial(frame.to_json, orient="records", date_format="iso"),
            partial(frame.to_csv, index=False),
        )
        times = [timed(partial(upload_by_hand, http, write)) for write in writers]
        row(f"Upload {given.rows:,}", timed(partial(covey.upload, frame)), *times)

        heading("A whole command", "ms")
        with tempfile.TemporaryDirectory() as folder:
            new[:1].to_csv(Path(folder, "row.csv"), index=False)
            run = partial(
                subprocess.check_output, cwd=folder, env=server.environment, timeout=60
            )
            for line in (
                "python -c pass",
                "covey --help",
                "covey models",
                "covey predict bench row.csv",
            ):
                name, *arguments = line.split()
                command = [Path(sys.executable).with_name(name), *arguments]
                row(f"`{line}`", timed(partial(run, command)))


if __name__ == "__main__":
    main()
