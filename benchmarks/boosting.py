"""A whole `gradient_boosting` job, against the bare `fit` of the quickest library."""

import argparse
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn import ensemble
from sklearn.metrics import log_loss, root_mean_squared_error

from benchmarks.data import (
    Problem,
    generated,
    geometric_mean,
    heading,
    problems,
    row,
    upload,
)
from benchmarks.harness import Client, Json, Server

_CORES = len(os.sched_getaffinity(0))
_FEWEST_ROWS, _ROUNDS, _LEAF_ROWS = 5_000, 300, 20
_MOST_ROUNDS, _PATIENCE = 3_000, 50
_UNVALIDATED = {"method": "none", "infer": False}
_MOST_SKLEARN_LEVELS = 255
# A fit runs up to five times, for up to this long, and its best time counts.
_REPEAT_FOR_S = 1.5
_TURNS, _TURNS_FOR_S = 8, 6
# From this many cells, libraries first race over a tenth of the rounds, and only the
# two quickest do them all.
_LARGE_TABLE = 3_000_000


class Trees(NamedTuple):
    rounds: int = _ROUNDS
    leaves: int = 31
    depth: int | None = None

    def spec(self) -> Json:
        return {
            "type": "gradient_boosting",
            "n_estimators": self.rounds,
            "max_leaf_nodes": self.leaves,
            "max_depth": self.depth,
            "min_samples_leaf": _LEAF_ROWS,
        }


def seconds_of(run: Callable[[], Any]) -> float:
    time.sleep(0.02)  # A library's threads spin for a while after its fit.
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def least_seconds(run: Callable[[], Any], most_runs: int = 5) -> float:
    times: list[float] = []
    while len(times) < most_runs and sum(times) < _REPEAT_FOR_S:
        times.append(seconds_of(run))
    return min(times)


class Contest:
    """One split of a table, uploaded to Covey and encoded for the libraries."""

    def __init__(self, covey: Client, problem: Problem, seed: int = 0) -> None:
        self._covey, self.problem, self._seed = covey, problem, seed
        train, self._test = problem.split(seed)
        self._dataset = upload(covey, train)
        model = self._model(Trees(rounds=1).spec())
        x, levels = _features(problem.frame, model, self._dataset)
        self._is_category = (levels > 0) & (levels <= _MOST_SKLEARN_LEVELS)
        self._categories = np.flatnonzero(levels).tolist()
        y = problem.frame[problem.target]
        y = (y.astype("category").cat.codes if problem.classifies else y).to_numpy()
        self.classes = len(np.unique(y)) if problem.classifies else 0
        self._x, self._y = x[train.index], y[train.index]
        self._test_x, self._test_y = x[self._test.index], y[self._test.index]

    def _job(self, spec: Json) -> Json:
        problem, covey = self.problem, self._covey
        fields = {"task": problem.task, "seed": self._seed, "validation": _UNVALIDATED}
        return covey.finish(covey.submit(self._dataset, problem.target, spec, **fields))

    def _model(self, spec: Json) -> Json:
        return self._covey.call("GET", f"/v1/models/{self._job(spec)['model_id']}")

    def our_seconds(self, spec: Json) -> float:
        time.sleep(1.1)  # After a prediction, jobs leave a core free for a second.
        return least_seconds(partial(self._job, spec))

    def our_loss(self, spec: Json) -> float:
        return self.problem.loss(self._covey, self._model(spec), self._test)

    def _lightgbm(self, trees: Trees, **more: Any) -> Any:
        kind = lightgbm.LGBMClassifier if self.classes else lightgbm.LGBMRegressor
        return kind(
            n_estimators=trees.rounds,
            num_leaves=trees.leaves,
            max_depth=trees.depth or -1,
            min_child_samples=_LEAF_ROWS,
            n_jobs=_CORES,
            verbosity=-1,
            **more,
        )

    def lightgbm_loss(self, trees: Trees) -> float:
        model = self._lightgbm(trees)
        model.fit(self._x, self._y, categorical_feature=self._categories)
        if self.classes:
            return float(log_loss(self._test_y, model.predict_proba(self._test_x)))
        return float(root_mean_squared_error(self._test_y, model.predict(self._test_x)))

    def lightgbm_rounds(self) -> int:
        """By early stopping on a tenth of the training rows."""
        held = len(self._y) // 10
        model = self._lightgbm(Trees(_MOST_ROUNDS)).fit(
            self._x[held:],
            self._y[held:],
            categorical_feature=self._categories,
            eval_X=self._x[:held],
            eval_y=self._y[:held],
            callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False)],
        )
        return model.best_iteration_

    def _fits(self, trees: Trees) -> Iterator[tuple[str, Callable[[], Any]]]:
        """Each library, with categories as such and, often quicker, as numbers."""
        x, y, suffix = self._x, self._y, "Classifier" if self.classes else "Regressor"
        for natively in [True, False] if self._categories else [False]:
            note = "" if natively or not self._categories else ", numbers"
            listed = self._categories if natively else []
            for name, options in {
                "LightGBM by row": {"force_row_wise": True},
                "LightGBM by column": {"force_col_wise": True},
                "LightGBM quantised": {"use_quantized_grad": True},
            }.items():
                model = self._lightgbm(trees, **options)
                yield name + note, partial(model.fit, x, y, categorical_feature=listed)
            model = getattr(xgboost, f"XGB{suffix}")(
                n_estimators=trees.rounds,
                learning_rate=0.1,
                max_depth=trees.depth or 0,
                max_leaves=trees.leaves,
                grow_policy="depthwise" if trees.depth else "lossguide",
                feature_types=["c" if j in listed else "q" for j in range(x.shape[1])],
                enable_categorical=True,
                n_jobs=_CORES,
            )
            yield f"XGBoost{note}", partial(model.fit, x, y)
            model = getattr(ensemble, f"HistGradientBoosting{suffix}")(
                max_iter=trees.rounds,
                max_leaf_nodes=trees.leaves,
                max_depth=trees.depth,
                min_samples_leaf=_LEAF_ROWS,
                categorical_features=self._is_category if natively else None,
                early_stopping=False,
            )
            yield f"scikit-learn{note}", partial(model.fit, x, y)

    def in_turns(self, trees: Trees) -> tuple[float, float, str]:
        """Our best time and the quickest library's, which share the machine's noise."""
        _, name = self.quickest(trees, most_runs=2)
        runs = partial(self._job, trees.spec()), dict(self._fits(trees))[name]
        times: list[list[float]] = []
        while len(times) < _TURNS and np.sum(times) < _TURNS_FOR_S:
            times.append([*map(seconds_of, runs)])
        return *np.min(times, axis=0), name

    def quickest(
        self, trees: Trees, only: str = "", most_runs: int = 5
    ) -> tuple[float, str]:
        fits = {name: fit for name, fit in self._fits(trees) if name.startswith(only)}
        if self._x.size * max(self.classes - 1, 1) >= _LARGE_TABLE:
            short = dict(self._fits(trees._replace(rounds=trees.rounds // 10 + 1)))
            ahead = sorted(fits, key=lambda name: least_seconds(short[name], 2))[:2]
            fits = {name: fits[name] for name in ahead}
        return min((least_seconds(fit, most_runs), name) for name, fit in fits.items())


def _features(
    frame: pd.DataFrame, model: Json, dataset: Json
) -> tuple[np.ndarray, np.ndarray]:
    """The model's features as a matrix, and each one's number of levels, or 0."""
    types = {column["name"]: column["type"] for column in dataset["columns"]}
    columns, levels = [], []
    for name in model["features"]:
        column = frame[name]
        if types[name] == "datetime":
            times = pd.to_datetime(column)
            parts = [(times - times.min()).dt.total_seconds(), times.dt.day_of_week]
            parts += [times.dt.month, times.dt.day, times.dt.hour]
            columns += [part for part in parts if part.nunique() > 1]
            levels += [0] * (len(columns) - len(levels))
        elif pd.api.types.is_numeric_dtype(column) and name not in model["codes"]:
            columns.append(column)
            levels.append(0)
        else:
            codes = column.astype("category").cat.codes
            columns.append(codes.where(codes >= 0))
            levels.append(codes.max() + 1)
    return np.column_stack(columns).astype(np.float32), np.array(levels)


def race(contests: Iterator[Contest], trees: Trees) -> None:
    heading("Table", "Covey s", "Quickest s", "Quickest", "Speed-up")
    speed_ups = []
    for contest in contests:
        ours, theirs, name = contest.in_turns(trees)
        speed_ups.append(theirs / ours)
        cells = f"{ours:.3f}", f"{theirs:.3f}", name, f"{speed_ups[-1]:.2f}x"
        row(contest.problem.name, *cells)
    row("Geometric mean", "", "", "", f"{geometric_mean(speed_ups):.2f}x")


def losses(covey: Client, tables: list[Problem]) -> None:
    heading("Table", "Loss / LightGBM's, over three splits and seeds")
    ratios = []
    for problem in tables:
        contests = [Contest(covey, problem, seed) for seed in range(3)]
        ours = sum(contest.our_loss(Trees().spec()) for contest in contests)
        ratios.append(ours / sum(each.lightgbm_loss(Trees()) for each in contests))
        row(problem.name, f"{ratios[-1]:.3f}")
    row("Mean", f"{np.mean(ratios):.3f}")


def _rounds_to_reach(
    contest: Contest, spec: Json, loss: float, near: int
) -> int | None:
    """The fewest, in steps of 15%, from a third of `near` to four times as many."""
    for rounds in np.unique(np.ceil(near / 3 * 1.15 ** np.arange(19))).astype(int):
        if contest.our_loss(spec | {"n_estimators": int(rounds)}) <= loss:
            return int(rounds)
    return None


def time_to_loss(contests: Iterator[Contest]) -> None:
    """Against LightGBM's early-stopped fit, and against just its best rounds."""
    theirs = "LightGBM's rounds", "Stopping early s", "Those rounds s"
    heading("Table", *theirs, "Covey's spec", "s", "Speed-up", "On those rounds")
    speed_ups = []
    for contest in contests:
        trees = Trees(contest.lightgbm_rounds())
        stopping = least_seconds(contest.lightgbm_rounds)
        seconds = np.array([stopping, contest.quickest(trees, "LightGBM")[0]])
        loss, reached = contest.lightgbm_loss(trees), []
        for name, changes in _WAYS.items():
            spec = trees.spec() | changes
            if contest.classes > 2:
                spec["multi_strategy"] = "multi_output_tree"
            if rounds := _rounds_to_reach(contest, spec, loss, trees.rounds):
                ours = contest.our_seconds(spec | {"n_estimators": rounds})
                reached.append((ours, f"{name}, {rounds} rounds"))
        cells = ["not reached", "", "", ""]
        if reached:
            ours, name = min(reached)
            speed_ups.append(seconds / ours)
            cells = [name, f"{ours:.3f}", *(f"{each:.2f}x" for each in speed_ups[-1])]
        row(contest.problem.name, trees.rounds, *seconds.round(3), *cells)
    means = (f"{geometric_mean(each):.2f}x" for each in np.transpose(speed_ups))
    row("Geometric mean", *[""] * 5, *means)


_SAMPLED = {"subsample": 0.3, "sampling_method": "gradient_based"}
# The same few for every table. The quickest that reaches the loss counts.
_WAYS: dict[str, Json] = {
    "all rows": {},
    "sampled": _SAMPLED,
    "sampled, noisy": _SAMPLED | {"random_strength": 1, "max_features": 0.5},
    # As in LightGBM, a split may then choose freely among any number of levels.
    "free sets, noisy": {"max_set_levels": None, "random_strength": 1},
}


def _shapes() -> Iterator[Problem]:
    for name, rows, columns in (
        ("a million rows", 1_250_000, 28),
        ("1,000 columns", 12_500, 1_000),
    ):
        problem = generated(name, rows, columns, classes=2)
        yield replace(problem, frame=problem.encoded())


def main() -> None:
    parts = ["sets", "depth", "shapes", "reach", "loss"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, nargs="*", help="folders with manifests")
    parser.add_argument("--sets", nargs="*", default=[])
    parser.add_argument("--only", nargs="*", default=parts, choices=parts)
    given = parser.parse_args()
    tables = [
        problem
        for folder in given.data or [None]
        for problem in problems(folder, given.sets)
        if len(problem.frame) >= _FEWEST_ROWS
    ]
    with Server() as server, server.client() as covey:
        enter = partial(Contest, covey)
        for part in given.only:
            print(f"\n### {part}")
            match part:
                case "sets":
                    race(map(enter, tables), Trees())
                case "depth":
                    race(map(enter, tables), Trees(leaves=8, depth=3))
                case "shapes":
                    race(map(enter, _shapes()), Trees())
                case "reach":
                    time_to_loss(map(enter, tables))
                case "loss":
                    losses(covey, tables)


if __name__ == "__main__":
    main()
