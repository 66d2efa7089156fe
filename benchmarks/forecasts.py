"""Whether a default job's score and intervals hold in the next period."""

import argparse
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error

from benchmarks.data import geometric_mean, heading, predict, row, upload
from benchmarks.dated_tables import Dated, dated_tables
from benchmarks.harness import Client, Json, Server


def lightgbm_loss(dated: Dated, train: pd.DataFrame, test: pd.DataFrame) -> float:
    """With its defaults, and the clock as a number and as calendar parts."""
    problem, both = dated.problem, pd.concat([train, test])
    times, features = both[dated.clock], both.drop(columns=problem.target)
    features[dated.clock] = (times - times.min()).dt.total_seconds()
    for part in ("month", "day", "day_of_year", "day_of_week"):
        features[f"clock_{part}"] = getattr(times.dt, part)
    features["clock_hour"] = times.dt.hour + times.dt.minute / 60
    for name in features.select_dtypes("str"):
        features[name] = features[name].astype("category")
    kind = lightgbm.LGBMClassifier if problem.classifies else lightgbm.LGBMRegressor
    model = kind(verbose=-1).fit(features[: len(train)], train[problem.target])
    later, truth = features[len(train) :], test[problem.target]
    if problem.classifies:
        return float(log_loss(truth, model.predict_proba(later)))
    return float(root_mean_squared_error(truth, model.predict(later)))


def coverage(covey: Client, model: Json, test: pd.DataFrame) -> float:
    answer, truth = predict(covey, model, test, interval=0.9), test[model["target"]]
    if model["classes"]:
        return float(
            np.mean([t in s for t, s in zip(truth, answer["sets"], strict=True)])
        )
    return float(truth.between(answer["lower"], answer["upper"]).mean())


def measure(covey: Client, dated: Dated, spec: Json | None) -> None:
    problem, ratios, covered, leads = dated.problem, [], [], []
    for train, test in dated.splits():
        model = covey.train(upload(covey, train), problem.target, spec)
        assert model["validation"]["time"] == dated.clock
        real = problem.loss(covey, model, test)
        reported = model["metrics"]["log_loss" if problem.classifies else "rmse"]
        ratios.append(real / reported["value"])
        covered.append(coverage(covey, model, test))
        leads.append(real / lightgbm_loss(dated, train, test))
    row(
        problem.name,
        f"{geometric_mean(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
        f"{np.mean(covered):.0%} ({min(covered):.0%} to {max(covered):.0%})",
        f"{geometric_mean(leads):.2f} ({min(leads):.2f} to {max(leads):.2f})",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with a manifest")
    parser.add_argument("--budget", type=float, help="seconds, instead of the default")
    parser.add_argument("--only", nargs="+", help="names of tables")
    given = parser.parse_args()
    spec = given.budget and {"type": "auto", "time_budget_s": given.budget}
    heading("Table", "Real loss / reported", "90% intervals cover", "Loss / LightGBM's")
    with Server() as server, server.client() as covey:
        for dated in dated_tables(given.data):
            if not given.only or dated.problem.name in given.only:
                measure(covey, dated, spec)


if __name__ == "__main__":
    main()
