"""This checkout beside another installation of Covey: training, quality and serving.

Run `python -m benchmarks.versions OTHER/.venv/bin/covey --data FOLDER`. The two servers
take turns. A ratio is this one's over the other's, and the median over those turns.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

import pandas as pd

from benchmarks import training, wrk
from benchmarks.data import Problem, geometric_mean, heading, problems, row, upload
from benchmarks.harness import Client, Json, Server

TRAINED = {name: spec for name, (spec, _) in training.CASES.items()} | {
    "linear": {"type": "linear"},
    "mlp": {"type": "mlp", "max_iter": 10},
}
SERVED = {name: TRAINED[name] for name in ("forest", "xgboost")} | {
    "auto": {"type": "auto", "time_budget_s": 10}
}
_MOST_RUNS, _FEWEST_RUNS, _REPEAT_FOR_S = 15, 2, 8

type Sides = list[tuple[Server, Client]]


@contextmanager
def both(other: Path, prefix: tuple[str, ...] = ()) -> Iterator[Sides]:
    servers = [Server(prefix=prefix), Server(prefix=prefix)]
    servers[1].command = [*prefix, str(other), "serve"]
    with ExitStack() as stack:
        started = [stack.enter_context(server) for server in servers]
        yield [(server, stack.enter_context(server.client())) for server in started]


def compare_training(sides: Sides, tables: list[Problem], names: list[str]) -> None:
    """With each spec's default validation."""
    ratios = defaultdict(list)
    heading("Set", "Spec", "This s", "Other s", "Time", "Loss")
    for problem in tables:
        train, test = problem.split()
        datasets = [upload(covey, train) for _, covey in sides]
        for name in names:
            times: list[list[float]] = [[], []]
            losses = [0.0, 0.0]
            for run in range(_MOST_RUNS):
                if run >= _FEWEST_RUNS and sum(map(sum, times)) > _REPEAT_FOR_S:
                    break
                for side in (run % 2, 1 - run % 2):
                    covey, started = sides[side][1], time.perf_counter()
                    model = _train(covey, datasets[side], problem, TRAINED[name])
                    times[side].append(time.perf_counter() - started)
                    losses[side] = losses[side] or problem.loss(covey, model, test)
                    covey.call("DELETE", f"/v1/models/{model['id']}")
            ours, theirs = map(median, times)
            ratios[name].append(pair := (_ratio(*times), losses[0] / losses[1]))
            row(problem.name, name, *(f"{x:.3f}" for x in (ours, theirs, *pair)))
    heading("Spec", "Time", "Loss")
    for name, pairs in ratios.items():
        row(name, *(f"{geometric_mean(x):.3f}" for x in zip(*pairs, strict=True)))


def compare_serving(sides: Sides, problem: Problem) -> None:
    """With the table's own columns, categories included."""
    train, test = problem.split()
    rows = test.drop(columns=problem.target)
    heading("Set", "Spec", "Rows", "This requests/s", "Other requests/s", "Time")
    for name, spec in SERVED.items():
        models = [_train(c, upload(c, train), problem, spec) for _, c in sides]
        for size in (1, 1000):
            bodies = [_body(rows[i : i + size]) for i in range(min(len(rows), 200))]
            rates: list[list[float]] = [[], []]
            for side in (0, 1, 1, 0) * 8:
                server = sides[side][0]
                url = f"{server.url}/v1/models/{models[side]['id']}/predict"
                run = wrk.post(url, bodies[: 200 // size + 2], server.key, seconds=1)
                rates[side].append(run.per_second)
            shown = (f"{median(each):,.0f}" for each in rates)
            row(problem.name, name, size, *shown, f"{_ratio(rates[1], rates[0]):.3f}")


def _ratio(ours: list[float], theirs: list[float]) -> float:
    return median(a / b for a, b in zip(ours, theirs, strict=True))


def _train(covey: Client, dataset: Json, problem: Problem, spec: Json) -> Json:
    return covey.train(dataset, problem.target, spec, task=problem.task)


def _body(rows: pd.DataFrame) -> Json:
    cells = rows.astype(object).where(rows.notna(), None)
    return {"columns": list(rows), "data": cells.to_numpy().tolist()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the other installation's command")
    parser.add_argument("--data", type=Path, help="a folder with a manifest")
    parser.add_argument("--sets", nargs="*", default=[])
    parts = [*TRAINED, "serving"]
    parser.add_argument("--only", nargs="*", default=parts, choices=parts)
    given = parser.parse_args()
    tables = list(problems(given.data, given.sets))
    if names := [name for name in given.only if name in TRAINED]:
        with both(given.other) as sides:
            compare_training(sides, tables, names)
    if "serving" in given.only:
        with both(given.other, tuple(wrk.SERVER_CORE)) as sides:
            compare_serving(sides, tables[0])


if __name__ == "__main__":
    main()
