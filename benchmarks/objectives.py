"""A P90's pinball loss and Poisson deviance, against early-stopped LightGBM's."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn.metrics import mean_pinball_loss, mean_poisson_deviance

from benchmarks.data import (
    Problem,
    generated,
    geometric_mean,
    heading,
    predict,
    problems,
    row,
    upload,
)
from benchmarks.harness import Client, Json, Server

_LEVEL = 0.9
_BOOSTER = {
    "type": "gradient_boosting",
    "n_estimators": 3000,
    "learning_rate": 0.05,
    "max_depth": None,
    "max_leaf_nodes": 31,
    "min_samples_leaf": 20,
    "early_stopping_rounds": 50,
}


def cases(sets: list[Problem]) -> Iterator[tuple[Problem, Json]]:
    """Counts over an exposure get Poisson, and any other regression a P90."""
    for problem in sets:
        if exposure := problem.entry.get("exposure"):
            yield problem, {"objective": "poisson", "exposure": exposure}
        elif not problem.classifies:
            yield problem, {"objective": "quantile", "quantiles": [_LEVEL]}
    counts, rng = generated("generated counts", 30_000, 10, 0), np.random.default_rng(0)
    counts.frame["y"] = rng.poisson(np.exp(counts.frame["y"].clip(-5, 5) / 2))
    yield counts, {"objective": "poisson"}


def lightgbm_predictions(problem: Problem, options: Json) -> np.ndarray:
    """Stopped early on a tenth of the rows, then fitted again on all, as ours is."""
    features = problem.frame.drop(columns=problem.target)
    for name in features.select_dtypes(exclude=["number", "bool"]):
        features[name] = features[name].astype("category")
    exposure = features.pop(options["exposure"]) if "exposure" in options else 1.0
    exposure = pd.Series(exposure, features.index)
    train, test = (rows.index for rows in problem.peers_split())

    def dataset(rows: pd.Index) -> lightgbm.Dataset:
        rates = problem.frame[problem.target][rows] / exposure[rows]
        return lightgbm.Dataset(features.loc[rows], rates, weight=exposure[rows])

    parameters = {
        "objective": options["objective"],
        "alpha": _LEVEL,
        "learning_rate": _BOOSTER["learning_rate"],
        "verbose": -1,
    }
    is_held_out = np.arange(len(train)) % 10 == 0
    stopped = lightgbm.train(
        parameters,
        dataset(train[~is_held_out]),
        _BOOSTER["n_estimators"],
        [dataset(train[is_held_out])],
        callbacks=[
            lightgbm.early_stopping(_BOOSTER["early_stopping_rounds"], verbose=False)
        ],
    )
    booster = lightgbm.train(parameters, dataset(train), stopped.best_iteration)
    return booster.predict(features.loc[test]) * exposure[test].to_numpy()


def compare(
    covey: Client, problem: Problem, options: Json, budget: float
) -> list[float]:
    train, test = problem.peers_split()

    def loss(predictions: np.ndarray) -> float:
        if options["objective"] == "poisson":
            return mean_poisson_deviance(test[problem.target], predictions)
        return mean_pinball_loss(test[problem.target], predictions, alpha=_LEVEL)

    dataset, theirs = upload(covey, train), loss(lightgbm_predictions(problem, options))
    ratios = []
    for spec in (_BOOSTER, {"type": "auto", "time_budget_s": budget}):
        given = options | {"validation": {"infer": False}}
        model = covey.train(dataset, problem.target, spec, **given)
        ratios.append(loss(predict(covey, model, test)["predictions"]) / theirs)
    row(problem.name, options["objective"], *(f"{ratio:.3f}" for ratio in ratios))
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, nargs="*", default=[None])
    parser.add_argument("--sets", nargs="*", default=[])
    parser.add_argument("--budget", type=float, default=15)
    given = parser.parse_args()
    sets = [each for folder in given.data for each in problems(folder, given.sets)]
    with Server() as server, server.client() as covey:
        heading("Loss over LightGBM's", "Objective", "`gradient_boosting`", "`auto`")
        ratios = [compare(covey, *case, given.budget) for case in cases(sets)]
    means = map(geometric_mean, zip(*ratios, strict=True))
    row("geometric mean", "", *(f"{mean:.3f}" for mean in means))


if __name__ == "__main__":
    main()
