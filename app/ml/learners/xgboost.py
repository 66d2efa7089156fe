"""The `xgboost` spec, by XGBoost itself."""

from functools import partial
from typing import Any

import numpy as np
import treelite
import xgboost

from app.ml.arrays import Floats2D
from app.ml.learners.booster_matrix import Columns
from app.ml.learners.boosting import Problem, start_booster
from app.spec.learners import XGBoostSpec

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
_SMALLEST_FLOAT32 = float(np.finfo(np.float32).tiny)


class XGBoost:
    def __init__(self, spec: XGBoostSpec, problem: Problem, threads: int) -> None:
        columns = Columns.of(spec, problem.sample)
        if len(problem.targets.outputs) == 1:
            # Its own search among levels would double a round's time, to no gain.
            columns = columns.ordered_by(problem.targets.values)
        self.columns, bins = columns, max(columns.most_bins + 1, 256)
        parameters = _parameters(spec, problem) | {"max_bin": bins, "nthread": threads}
        reading: dict[str, Any] = {
            "feature_types": ["c" if is_set else "q" for is_set in columns.is_set],
            "enable_categorical": True,
            "nthread": threads,
        }
        binned = partial(xgboost.QuantileDMatrix, max_bin=bins, **reading)
        typical = columns.typical()
        self._rows = binned(
            columns.matrix(problem.sample),
            problem.targets.values,
            weight=problem.weights,
            ref=None if typical is None else binned(typical),
        )
        # XGBoost keeps the running scores of the matrices that it is given here.
        self._cached: list[xgboost.DMatrix] = [self._rows]
        if problem.watched:
            self._cached.append(
                xgboost.DMatrix(columns.matrix(problem.watched), **reading)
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

    def to_treelite(self, rounds: int, threads: int) -> Any:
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
        "tree_method": "hist",
        "seed": problem.seed,
        "seed_per_iteration": True,
        "verbosity": 0,
    }


def _as_float32(value: float) -> float:
    return value and min(max(value, 2 * _SMALLEST_FLOAT32), _LARGEST_FLOAT32 / 2)
