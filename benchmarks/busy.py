"""A search beside other busy processes, and predictions beside a job."""

import argparse
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.data import Problem, heading, problems, row, upload
from benchmarks.harness import Client, Json, Server

_SEARCH = {"type": "auto", "time_budget_s": 5}
_ENDLESS = {
    "type": "bagging",
    "estimator": {"type": "gradient_boosting", "n_estimators": 200},
    "n_estimators": 2000,
}
_REQUESTS, _PAUSE_S = 1000, 0.005


@contextmanager
def busy_processes(count: int) -> Iterator[None]:
    command = [sys.executable, "-c", "while True: pass"]
    started = [subprocess.Popen(command) for _ in range(count)]
    try:
        yield
    finally:
        for process in started:
            process.kill()
            process.wait()


def p99_ms(covey: Client, model: Json, rows: list[Json]) -> float:
    """Of single rows from httpx, with a pause before each."""
    times = []
    for number in range(_REQUESTS):
        time.sleep(_PAUSE_S)
        started = time.perf_counter()
        covey.predict(model, [rows[number % len(rows)]])
        times.append(time.perf_counter() - started)
    return float(np.quantile(times, 0.99) * 1e3)


def measure(problem: Problem, name: str, **settings: object) -> None:
    train, test = problem.split()
    with Server(**settings) as server, server.client() as covey:
        dataset, cells = upload(covey, train), []
        for count in (0, 2):
            with busy_processes(count):
                started = time.perf_counter()
                model = covey.train(dataset, problem.target, _SEARCH)
                seconds = time.perf_counter() - started
            cells.append(f"{seconds:.1f} s; {problem.loss(covey, model, test):.5g}")
        model = covey.train(dataset, problem.target, {"type": "random_forest"})
        rows = covey.rows(dataset)
        cells.append(f"{p99_ms(covey, model, rows):.1f}")
        covey.submit(dataset, problem.target, _ENDLESS)
        time.sleep(1)
        row(name, *cells, f"{p99_ms(covey, model, rows):.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with a manifest")
    problem = next(problems(parser.parse_args().data, ["california_housing"]))
    searches = ("Search alone: time; loss", "Beside two busy processes")
    heading("Jobs' nice", *searches, "p99 idle, ms", "p99 beside a job")
    measure(problem, "0, the default")
    measure(problem, "19", job_nice=19)


if __name__ == "__main__":
    main()
