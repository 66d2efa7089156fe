"""The `xgboost` spec, by XGBoost itself."""

from functools import partial
from typing import Any

import numpy as np
import treelite
import xgboost

from app.ml.arrays import Floats2D
from app.ml.learners.boosting import Booster
from app.ml.objectives.base import EncodedTargets
from app.spec.learners import XGBoostSpec

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
_SMALLEST_FLOAT32 = float(np.finfo(np.float32).tiny)


class XGBoost(Booster[XGBoostSpec]):
    def _start(self, threads: int) -> None:
        if len(self.targets.outputs) == 1:
            # Its own search among levels would double a round's time, to no gain.
            self.matrix = self.matrix.ordered_by(self.targets.values)
        matrix, bins = self.matrix, max(self.matrix.most_bins + 1, 256)
        parameters = _parameters(self.spec, self.targets)
        parameters |= {"seed": self.seed, "max_bin": bins, "nthread": threads}
        reading: dict[str, Any] = {
            "feature_types": ["c" if is_set else "q" for is_set in matrix.is_set],
            "enable_categorical": True,
            "nthread": threads,
        }
        binned = partial(xgboost.QuantileDMatrix, max_bin=bins, **reading)
        few = matrix.reference_rows()
        self._rows = binned(
            matrix.rows(self.sample.batch()),
            self.targets.values,
            weight=self.weights,
            ref=None if few is None else binned(few),
        )
        # XGBoost keeps the running scores of the matrices that it is given here.
        self._cached: list[xgboost.DMatrix] = [self._rows]
        if self.validation is not None:
            rows = matrix.rows(self.validation)
            self._cached.append(xgboost.DMatrix(rows, **reading))
        self._booster = xgboost.Booster(parameters, self._cached)
        self._threads, self._rounds = threads, 0

    def _add_round(self, threads: int) -> None:
        if threads != self._threads:
            self._booster.set_param("nthread", str(threads))
            self._threads = threads
        self._booster.update(self._rows, self._rounds)
        self._rounds += 1

    def _validation_scores(self) -> Floats2D:
        rows = self._cached[1]
        return self._booster.predict(rows, output_margin=True, strict_shape=True)

    def _to_treelite(self, rounds: int, threads: int) -> Any:
        whole = rounds == self._rounds
        return treelite.frontend.from_xgboost(
            self._booster if whole else self._booster[:rounds]
        )


def _parameters(spec: XGBoostSpec, targets: EncodedTargets) -> dict[str, Any]:
    scores, scale = len(targets.outputs), targets.scale
    one_score = "binary:logistic" if len(targets.offsets) > 1 else "reg:squarederror"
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
        "objective": "multi:softprob" if scores > 1 else one_score,
        "num_class": scores if scores > 1 else 0,
        "max_depth": spec.max_depth,
        "tree_method": "hist",
        "seed_per_iteration": True,
        "verbosity": 0,
    }


def _as_float32(value: float) -> float:
    return value and min(max(value, 2 * _SMALLEST_FLOAT32), _LARGEST_FLOAT32 / 2)
