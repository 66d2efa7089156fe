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
from app.ml.learners.booster_matrix import Columns
from app.ml.learners.boosting import Problem, start_booster
from app.spec.learners import GradientBoostingSpec
from app.spec.values import count_of

_THREAD = threading.local()
_MOST_LEAVES = 131_072
_MOST_UNBUNDLED = 4
_ANY_THREADS = 1024  # `_enter` decides
# A rare class has almost no curvature, so an unbounded Newton step would diverge.
_LARGEST_CLASS_STEP = 5.0


class LightGbm:
    def __init__(
        self, spec: GradientBoostingSpec, problem: Problem, threads: int
    ) -> None:
        columns = self.columns = Columns.of(spec, problem.sample)
        parameters = _parameters(spec, problem)
        parameters |= {"max_bin": columns.most_bins + 1, "num_threads": _ANY_THREADS}
        _enter(threads)
        sets = np.flatnonzero(columns.is_set).tolist()
        binned = partial(lightgbm.Dataset, categorical_feature=sets, params=parameters)
        typical = columns.typical()
        rows = binned(
            columns.matrix(problem.sample),
            problem.targets.values,
            weight=problem.weights,
            reference=None if typical is None or _bundles(typical) else binned(typical),
        )
        self.booster = lightgbm.Booster(parameters, rows)
        self._watched = columns.matrix(problem.watched) if problem.watched else None
        self._scores: Any = 0.0
        self._scored_rounds = 0

    def add_round(self, threads: int) -> None:
        _enter(threads)
        self.booster.update()

    def watched_scores(self) -> Floats2D:
        # A round that finds no split adds no tree.
        if (rounds := self.booster.current_iteration()) > self._scored_rounds:
            _enter(1)
            self._scores += self.booster.predict(
                self._watched,
                self._scored_rounds,
                raw_score=True,
                num_threads=_ANY_THREADS,
            )
            self._scored_rounds = rounds
        scores: Floats2D = self._scores.reshape(len(self._scores), -1)
        return scores

    def to_treelite(self, rounds: int, threads: int) -> Any:
        _enter(threads)
        self.booster.best_iteration = rounds
        return treelite.frontend.from_lightgbm(self.booster)


start_booster.register(GradientBoostingSpec, LightGbm)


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


def _parameters(spec: GradientBoostingSpec, problem: Problem) -> dict[str, Any]:
    rows, features = len(problem.sample), len(problem.sample.features)
    classes = len(problem.targets.present)
    leaves = min(
        spec.max_leaf_nodes or _MOST_LEAVES, 2 ** min(spec.max_depth or 17, 17)
    )
    objective = {0: "l2", 2: "binary"}.get(classes, "multiclass")
    # LightGBM's guards for categories assume 10,000 rows; with a few hundred they
    # would forbid every split.
    category_scale = min(rows / 10_000, 1.0)
    return {
        "objective": "l1" if spec.loss == "absolute_error" else objective,
        "num_class": classes if classes > 2 else 1,
        "learning_rate": spec.learning_rate,
        "max_depth": spec.max_depth or -1,
        "num_leaves": max(min(leaves, rows // spec.min_samples_leaf), 2),
        "min_data_in_leaf": spec.min_samples_leaf,
        "lambda_l2": spec.l2_regularization,
        "max_delta_step": _LARGEST_CLASS_STEP if classes else 0.0,
        # An empty draw is a fatal error, and a few dozen rows make one unlikely.
        "bagging_fraction": max(spec.subsample, min(30 / rows, 1.0)),
        "bagging_freq": 1,
        "feature_fraction_bynode": count_of(spec.max_features, features) / features,
        "extra_trees": spec.splitter == "random",
        "min_data_per_group": max(int(100 * category_scale), 1),
        "cat_smooth": 10 * category_scale,
        "min_data_in_bin": 1,
        "feature_pre_filter": False,
        "deterministic": True,
        "force_col_wise": True,
        "seed": problem.seed,
        "metric": "None",
        "verbosity": -1,
    }
