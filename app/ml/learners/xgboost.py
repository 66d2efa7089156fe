"""The `xgboost` spec, by XGBoost itself."""

from typing import Any

import numpy as np
import treelite
import xgboost

from app.ml.kernels.compiling import Floats2D
from app.ml.learners.boosting import (
    Problem,
    library_matrix,
    split_as_sets,
    start_booster,
)
from app.spec.learners import XGBoostSpec

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
_SMALLEST_FLOAT32 = float(np.finfo(np.float32).tiny)


class XGBoost:
    def __init__(self, spec: XGBoostSpec, problem: Problem, threads: int) -> None:
        parameters = _parameters(spec, problem) | {"nthread": threads}
        kinds = [
            "c" if is_set else "q" for is_set in split_as_sets(spec, problem.sample)
        ]
        reading: dict[str, Any] = {
            "feature_types": kinds,
            "enable_categorical": True,
            "nthread": threads,
        }
        self._rows = xgboost.QuantileDMatrix(
            library_matrix(problem.sample),
            problem.targets.values,
            weight=problem.weights,
            max_bin=parameters["max_bin"],
            **reading,
        )
        # XGBoost keeps the running scores of the matrices that it is given here.
        self._cached: list[xgboost.DMatrix] = [self._rows]
        if problem.watched:
            self._cached.append(
                xgboost.DMatrix(library_matrix(problem.watched), **reading)
            )
        self.booster = xgboost.Booster(parameters, self._cached)
        self._threads, self._rounds = threads, 0

    def add_round(self, threads: int) -> None:
        if threads != self._threads:
            self.booster.set_param("nthread", str(threads))
            self._threads = threads
        self.booster.update(self._rows, self._rounds)
        self._rounds += 1

    def watched_scores(self) -> Floats2D:
        watched = self._cached[1]
        return self.booster.predict(watched, output_margin=True, strict_shape=True)

    def to_treelite(self, rounds: int) -> Any:
        whole = rounds == self._rounds
        return treelite.frontend.from_xgboost(
            self.booster if whole else self.booster[:rounds]
        )


start_booster.register(XGBoostSpec, XGBoost)


def _parameters(spec: XGBoostSpec, problem: Problem) -> dict[str, Any]:
    classes, scale = len(problem.targets.present), problem.targets.scale
    objectives = {0: "reg:squarederror", 2: "binary:logistic"}
    numbers = {
        "learning_rate": spec.learning_rate,
        "min_child_weight": spec.min_child_weight,
        "subsample": spec.subsample,
        "colsample_bytree": spec.colsample_bytree,
        "reg_lambda": spec.reg_lambda,
        # These two are in the target's units, and the target has been rescaled.
        "reg_alpha": spec.reg_alpha / scale,
        "gamma": spec.gamma / scale / scale,
    }
    return {
        **{name: _as_float32(value) for name, value in numbers.items()},
        "objective": objectives.get(classes, "multi:softprob"),
        "num_class": classes if classes > 2 else 0,
        "max_depth": spec.max_depth,
        "max_bin": max(problem.most_bins(spec) + 1, 256),
        "tree_method": "hist",
        "seed": problem.seed,
        "seed_per_iteration": True,
        "verbosity": 0,
    }


def _as_float32(value: float) -> float:
    return value and min(max(value, 2 * _SMALLEST_FLOAT32), _LARGEST_FLOAT32 / 2)
