"""Textbook results, through the API: bagging beats a tree, and we match the peer."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets, ensemble, model_selection

from benchmarks.data import Problem, heading, predict, problems, row, upload
from benchmarks.harness import Client, Json, Server

_UNVALIDATED = {"method": "none"}
_SPLITS = 50
_TEXTBOOK = {
    "5 bagged trees of 50 rows": (
        {"type": "bagging", "n_estimators": 5, "max_samples": 50},
        ensemble.BaggingClassifier,
    ),
    "AdaBoost of 5 stumps": (
        {"type": "adaboost", "n_estimators": 5},
        ensemble.AdaBoostClassifier,
    ),
    "5 boosted trees of depth 2": (
        {
            "type": "gradient_boosting",
            "n_estimators": 5,
            "max_depth": 2,
            "learning_rate": 0.1,
        },
        ensemble.GradientBoostingClassifier,
    ),
}


def breast_cancer_splits(count: int) -> Iterator[list[pd.DataFrame]]:
    frame = datasets.load_breast_cancer(as_frame=True).frame
    for seed in range(count):
        yield model_selection.train_test_split(frame, test_size=0.25, random_state=seed)


def accuracy(
    covey: Client, spec: Json, train: pd.DataFrame, test: pd.DataFrame
) -> float:
    model = covey.train(upload(covey, train), "target", spec, validation=_UNVALIDATED)
    return np.mean(predict(covey, model, test)["predictions"] == test["target"])


def textbook(covey: Client) -> None:
    heading(f"Breast cancer, {_SPLITS} splits", "Covey", "scikit-learn")
    for name, (spec, peer) in _TEXTBOOK.items():
        options = {key: value for key, value in spec.items() if key != "type"}
        found = []
        for seed, (train, test) in enumerate(breast_cancer_splits(_SPLITS)):
            x, new = (part.drop(columns="target") for part in (train, test))
            model = peer(**options, random_state=seed).fit(x, train["target"])
            found.append(
                [accuracy(covey, spec, train, test), model.score(new, test["target"])]
            )
        row(name, *(f"{mean:.4f}" for mean in np.mean(found, axis=0)))


def tree_and_bag(covey: Client, problem: Problem, seed: int) -> list[float]:
    """Each one's error in percent, or mean squared error, on a tenth of the rows."""
    train, test = problem.split(seed, every=10)
    dataset, truth, errors = upload(covey, train), test[problem.target], []
    bag = {"type": "bagging", "n_estimators": 50 if problem.classifies else 25}
    for spec in ({"type": "tree"}, bag):
        options = {"task": problem.task, "validation": _UNVALIDATED, "seed": seed}
        model = covey.train(dataset, problem.target, spec, **options)
        found = predict(covey, model, test)["predictions"]
        errors.append(
            100 * (found != truth) if problem.classifies else (found - truth) ** 2
        )
    return [each.mean() for each in errors]


def bagging(covey: Client, folder: Path | None) -> None:
    splits = 30 if folder else 1
    heading(f"Test error, {splits} splits", "One tree", "Bagged")
    for problem in problems(folder):
        problem.frame = problem.frame.dropna(subset=problem.target)
        errors = [tree_and_bag(covey, problem, seed) for seed in range(splits)]
        row(problem.name, *(f"{mean:.1f}" for mean in np.mean(errors, axis=0)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, help="a folder of small sets, with a manifest"
    )
    folder = parser.parse_args().data
    with Server() as server, server.client() as covey:
        textbook(covey)
        bagging(covey, folder)


if __name__ == "__main__":
    main()
