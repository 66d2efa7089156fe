"""The `gradient_boosting` spec, by LightGBM."""

import ctypes
import threading
from functools import partial
from typing import Any

import lightgbm
import numpy as np
import treelite
from numpy.typing import NDArray

from app.ml.arrays import Floats2D
from app.ml.data.sample import Sample
from app.ml.learners.boosting import Booster
from app.ml.objectives.base import Objective
from app.ml.objectives.registry import OBJECTIVES
from app.spec.learners import GradientBoostingSpec
from app.spec.values import count_of

# LightGBM's names for the objectives that it has. Any other supplies its own gradients.
_BUILT_IN = {"log_loss": "binary", "squared_error": "l2", "absolute_error": "l1"}
_THREAD = threading.local()
_MOST_LEAVES = 131_072
_MOST_UNBUNDLED = 4
_ANY_THREADS = 1024  # `_enter` decides
# A rare class has almost no curvature, so an unbounded Newton step would diverge.
_LARGEST_CLASS_STEP = 5.0


class GradientBoosting(Booster[GradientBoostingSpec]):
    @property
    def objective(self) -> Objective:
        assert self.spec.loss is not None, "the spec is not resolved"
        return OBJECTIVES[self.spec.loss]

    def _start(self, threads: int) -> None:
        matrix, sample, scores = self.matrix, self.sample, len(self.targets.outputs)
        name = _BUILT_IN.get(self.objective.name, "custom")
        parameters = _parameters(self.spec, sample) | {
            "objective": "multiclass" if name == "binary" and scores > 1 else name,
            "num_class": scores,
            "seed": self.seed,
            "max_bin": matrix.most_bins + 1,
            "num_threads": _ANY_THREADS,
        }
        self._custom = self._gradients if name == "custom" else None
        if self._custom:
            self.baseline = self.objective.baseline(self.targets.values, sample.weights)
        _enter(threads)
        sets = np.flatnonzero(matrix.is_set).tolist()
        binned = partial(lightgbm.Dataset, categorical_feature=sets, params=parameters)
        few = matrix.reference_rows()
        rows = binned(
            matrix.rows(sample.batch()),
            self.targets.values,
            weight=self.weights,
            reference=None if few is None or _bundles(few) else binned(few),
        )
        self._booster = lightgbm.Booster(parameters, rows)
        self._validation_rows = self.validation and matrix.rows(self.validation)
        self._scores: Any = 0.0
        self._scored_rounds = 0

    def _gradients(self, scores: Any, _: object) -> tuple[Floats2D, Floats2D]:
        """Weighted gradients and hessians, shaped like LightGBM's raw `scores`."""
        raw = scores.reshape(len(scores), -1) + self.baseline
        gradients, hessians = (
            (each * self.sample.weights[:, None]).reshape(scores.shape)
            for each in self.objective.gradients(self.targets.values, raw)
        )
        return gradients, hessians

    def _add_round(self, threads: int) -> None:
        _enter(threads)
        self._booster.update(fobj=self._custom)

    def _validation_scores(self) -> Floats2D:
        # A round that finds no split adds no tree.
        if (rounds := self._booster.current_iteration()) > self._scored_rounds:
            _enter(1)
            self._scores += self._booster.predict(
                self._validation_rows,
                self._scored_rounds,
                raw_score=True,
                num_threads=_ANY_THREADS,
            )
            self._scored_rounds = rounds
        scores: Floats2D = self._scores.reshape(len(self._scores), -1)
        return scores

    def _to_treelite(self, rounds: int, threads: int) -> Any:
        _enter(threads)
        self._booster.best_iteration = rounds
        return treelite.frontend.from_lightgbm(self._booster)


def _enter(threads: int) -> None:
    """Ready LightGBM for a call from this thread, in ways that leave a model untouched.

    Its thread count holds for the whole process. Its log level holds for one thread,
    and is set by whichever call reads parameters.
    """
    library = lightgbm.basic._LIB  # type: ignore[attr-defined]
    library.LGBM_SetMaxThreads(threads)
    # Some of its loops keep the count that a booster began with, unless OpenMP refuses.
    library.omp_set_max_active_levels(int(threads > 1))
    if not getattr(_THREAD, "is_quiet", False):
        library.LGBM_GetSampleCount(1, b"verbosity=-1", ctypes.byref(ctypes.c_int()))
        _THREAD.is_quiet = True


def _bundles(matrix: NDArray[np.float32]) -> bool:
    """Whether many features mostly have one value, as one-hot ones do.

    LightGBM is far quicker with those bundled, which it cannot do from a reference.
    """
    some = matrix[:: len(matrix) // 1000 + 1]
    middle = np.sort(some, axis=0)[len(some) // 2]
    usual = ((some == middle) | (np.isnan(some) & np.isnan(middle))).mean(axis=0)
    return bool(np.count_nonzero(usual > 0.7) > _MOST_UNBUNDLED)


def _parameters(spec: GradientBoostingSpec, sample: Sample) -> dict[str, Any]:
    rows, features = len(sample), len(sample.features)
    leaves = min(
        spec.max_leaf_nodes or _MOST_LEAVES, 2 ** min(spec.max_depth or 17, 17)
    )
    # LightGBM's guards for categories assume 10,000 rows; with a few hundred they
    # would forbid every split.
    category_scale = min(rows / 10_000, 1.0)
    return {
        "learning_rate": spec.learning_rate,
        "max_depth": spec.max_depth or -1,
        "num_leaves": max(min(leaves, rows // spec.min_samples_leaf), 2),
        "min_data_in_leaf": spec.min_samples_leaf,
        "lambda_l2": spec.l2_regularization,
        "max_delta_step": _LARGEST_CLASS_STEP if sample.table.classes else 0.0,
        # An empty draw is a fatal error, and a few dozen rows make one unlikely.
        "bagging_fraction": max(spec.subsample, min(30 / rows, 1.0)),
        "bagging_freq": 1,
        "feature_fraction_bynode": count_of(spec.max_features, features) / features,
        "extra_trees": spec.splitter == "random",
        "min_data_per_group": max(int(100 * category_scale), 1),
        "cat_smooth": 10 * category_scale,
        # A perfect fit leaves gains too small for float32, which Treelite cannot read.
        "min_gain_to_split": 1e-30,
        "min_data_in_bin": 1,
        "feature_pre_filter": False,
        "deterministic": True,
        "force_col_wise": True,
        "metric": "None",
        "verbosity": -1,
    }
