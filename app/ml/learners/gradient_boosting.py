"""The `gradient_boosting` spec, by LightGBM."""

from functools import partial
from typing import Any

import lightgbm
import numpy as np
import treelite

from app.ml.context import Context
from app.ml.fitting import fitter
from app.ml.kernels.compiling import Floats2D
from app.ml.learners.boosting import Problem, boost, library_matrix
from app.ml.plan.batch import Plan
from app.ml.sample import Sample
from app.spec.learners import GradientBoostingSpec
from app.spec.values import count_of

_MOST_LEAVES = 131_072
# A rare class has almost no curvature, so an unbounded Newton step would diverge.
_LARGEST_CLASS_STEP = 5.0


@fitter.register
def fit_gradient_boosting(
    spec: GradientBoostingSpec, sample: Sample, context: Context
) -> Plan:
    return boost(spec, partial(LightGbm, spec), sample, context)


class LightGbm:
    def __init__(
        self, spec: GradientBoostingSpec, problem: Problem, threads: int
    ) -> None:
        parameters = _parameters(spec, problem) | {"num_threads": threads}
        rows = lightgbm.Dataset(
            library_matrix(problem.sample),
            problem.targets.values,
            weight=problem.weights,
            categorical_feature=np.flatnonzero(problem.sample.is_categorical).tolist(),
            params=parameters,
        )
        self.booster = lightgbm.Booster(parameters, rows)
        self._threads = threads
        self._watched = library_matrix(problem.watched) if problem.watched else None
        self._scores: Any = 0.0
        self._scored_rounds = 0

    def add_round(self, threads: int) -> None:
        if threads != self._threads:
            self.booster.reset_parameter({"num_threads": threads})
            self._threads = threads
        self.booster.update()

    def watched_scores(self) -> Floats2D:
        # A round that finds no split adds no tree.
        if (rounds := self.booster.current_iteration()) > self._scored_rounds:
            self._scores += self.booster.predict(
                self._watched, self._scored_rounds, raw_score=True, num_threads=1
            )
            self._scored_rounds = rounds
        scores: Floats2D = self._scores.reshape(len(self._scores), -1)
        return scores

    def to_treelite(self) -> Any:
        return treelite.frontend.from_lightgbm(self.booster)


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
        "min_data_per_group": max(int(100 * category_scale), 1),
        "cat_smooth": 10 * category_scale,
        "max_bin": problem.most_bins + 1,
        "min_data_in_bin": 1,
        "feature_pre_filter": False,
        "deterministic": True,
        "force_col_wise": True,
        "seed": problem.seed,
        "metric": "None",
        "verbosity": -1,
    }
