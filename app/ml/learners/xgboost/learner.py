"""The `xgboost` spec, by XGBoost itself."""

from functools import partial
from typing import Any

import numpy as np
import treelite
import xgboost

from app.ml.arrays import Floats2D
from app.ml.context import Context
from app.ml.kernels.boosting.losses import GIVEN
from app.ml.learners.base import Setup
from app.ml.learners.boosting import Booster
from app.ml.learners.thread_tuning import ThreadTuner
from app.ml.learners.xgboost.matrix import XGBoostMatrix
from app.ml.learners.xgboost.treelite_import import to_forest
from app.ml.objectives.base import EncodedTargets
from app.ml.plan.forest import Forest
from app.spec.learners import XGBoostSpec

# A round over fewer cells than this is over before a second thread can help.
_CELLS_PER_THREAD = 30_000
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
_SMALLEST_FLOAT32 = float(np.finfo(np.float32).tiny)


class XGBoost(Booster[XGBoostSpec]):
    def __init__(self, setup: Setup[XGBoostSpec]) -> None:
        super().__init__(setup)
        sample = self.sample
        self.matrix = XGBoostMatrix.of(sample, self.is_set)
        most = 1 + len(sample) * len(sample.features) // _CELLS_PER_THREAD
        self._tuner = ThreadTuner(min(self.context.threads, most))
        with self.context.idle_threads(self._tuner.most) as threads:
            self._start(threads)

    def _start(self, threads: int) -> None:
        """Hand the rows to the library."""
        if len(self.targets.outputs) == 1:
            # Its own search among levels would double a round's time, to no gain.
            self.matrix = self.matrix.ordered_by(self.targets.values)
        matrix, bins = self.matrix, max(self.matrix.most_bins + 1, 256)
        parameters = _parameters(self.spec, self.targets)
        seed, weights = self.context.seed % 2**31, self.sample.weights
        parameters |= {"seed": seed, "max_bin": bins, "nthread": threads}
        if self._gives_gradients:
            start = self.objective.baseline(self.targets.values, weights)
            parameters["base_score"] = float(start[0])
        if (signs := self.sample.table.monotone_signs[self.sample.features]).any():
            parameters["monotone_constraints"] = tuple(signs.tolist())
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
            weight=None if (weights == 1).all() else weights,
            ref=None if few is None else binned(few),
        )
        # XGBoost keeps the running scores of the matrices that it is given here.
        self._cached: list[xgboost.DMatrix] = [self._rows]
        if self.validation is not None:
            rows = matrix.rows(self.validation)
            self._cached.append(xgboost.DMatrix(rows, **reading))
        self._booster = xgboost.Booster(parameters, self._cached)
        self._threads = threads

    @property
    def _gives_gradients(self) -> bool:
        """XGBoost's own quantile loss refits leaves, which would undo `monotone`."""
        return self.objective.compiled_as == GIVEN

    def step(self, context: Context) -> None:
        tuner = self._tuner
        with context.idle_threads(tuner.most) as idle, tuner.timing(idle) as threads:
            if threads != self._threads:
                self._booster.set_param("nthread", str(threads))
                self._threads = threads
            if self._gives_gradients:
                self._boost_by_objective()
            else:
                self._booster.update(self._rows, self._rounds)
        self._rounds += 1

    def _boost_by_objective(self) -> None:
        scores, weights = self._training_scores(), self.sample.weights[:, None]
        self._refuse_divergence(scores)
        gradients, hessians = self.objective.newton_terms(self.targets.values, scores)
        self._booster.boost(
            self._rows, self._rounds, grad=gradients * weights, hess=hessians * weights
        )

    def _training_scores(self) -> Floats2D:
        rows = self._rows
        scores = self._booster.predict(rows, output_margin=True, strict_shape=True)
        return np.asarray(scores, float)

    def _validation_scores(self) -> Floats2D:
        rows = self._cached[1]
        scores = self._booster.predict(rows, output_margin=True, strict_shape=True)
        self._refuse_divergence(scores)
        return self.targets.decode(scores)

    def _forest(self, rounds: int) -> Forest:
        booster = self._booster if rounds == self._rounds else self._booster[:rounds]
        model = treelite.frontend.from_xgboost(booster)
        forest = to_forest(model, self.matrix, self.targets)
        self._refuse_divergence(forest.values / self.targets.scale)
        return forest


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
