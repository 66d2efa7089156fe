"""What finding a table's structure costs the model, where there was no need to."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.data import Problem, geometric_mean, heading, problems, row, upload
from benchmarks.harness import Server

_SEEDS = 3


def with_a_date(problem: Problem) -> Problem:
    """The same independent rows, each with a date that says nothing."""
    hours = np.random.default_rng(0).integers(17_000, size=len(problem.frame))
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h")
    return replace(problem, frame=problem.frame.assign(date=dates))


def purchases(customers: int = 200, each: int = 20, seed: int = 0) -> pd.DataFrame:
    """Each customer has a taste of their own, which only their id reveals."""
    rng, rows = np.random.default_rng(seed), customers * each
    owner = rng.permutation(rows) % customers
    price, age = rng.normal(size=rows), rng.normal(size=customers)[owner]
    taste = rng.normal(size=customers)[owner]
    spend = np.sin(2 * price) + 0.5 * age + taste + rng.normal(0, 0.5, rows)
    columns = {"price": price, "age": age.round(1), "spend": spend}
    return pd.DataFrame({"customer_id": 1000 * (seed + 1) + owner, **columns})


def tables(folder: Path | None) -> Iterator[Problem]:
    yield Problem("purchases", purchases(), "spend", "regression")
    names = ["credit_g", "telco_churn", "california_housing", "adult"]
    yield from map(with_a_date, problems(folder, names))
    if folder and (hard := folder.with_name("hard")).exists():
        yield from problems(hard, ["amazon_access"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with a manifest")
    parser.add_argument("--budget", type=float, default=15, help="seconds")
    given = parser.parse_args()
    spec = {"type": "auto", "time_budget_s": given.budget}
    heading("Table", "Found", "Test loss / that with `infer: false`")
    with Server() as server, server.client() as covey:
        for problem in tables(given.data):
            ratios = []
            for seed in range(_SEEDS):
                train, test = problem.split(seed)
                dataset, options = upload(covey, train), {"task": problem.task}
                found, plain = (
                    covey.train(
                        dataset,
                        problem.target,
                        spec,
                        validation={"infer": infer},
                        **options,
                    )
                    for infer in (True, False)
                )
                ratios.append(
                    problem.loss(covey, found, test) / problem.loss(covey, plain, test)
                )
            kinds = [each["kind"] for each in found["validation"]["inferred"]]
            spread = f"({min(ratios):.3f} to {max(ratios):.3f})"
            row(
                problem.name, ", ".join(kinds), f"{geometric_mean(ratios):.3f} {spread}"
            )


if __name__ == "__main__":
    main()
