"""What LightGBM and XGBoost share here: their inputs, early stopping, and conversion.

Both train on the codes that our own trees use. They would bin the values anyway, and
this way they lose nothing to float32, and one encoding of a row serves every tree.
"""

from dataclasses import replace
from functools import singledispatch
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from app.ml.binning import BINS
from app.ml.context import Context
from app.ml.evaluation.metrics import Scored, loss
from app.ml.evaluation.splits import holdout
from app.ml.fitting import constant_plan, fitter
from app.ml.kernels.compiling import Floats2D
from app.ml.kernels.dense import softmax
from app.ml.kernels.layout import MISSING_CODE
from app.ml.learners.conversion import to_forest
from app.ml.learners.inputs import Targets
from app.ml.learners.pacing import Pacer
from app.ml.plan.batch import Plan
from app.ml.plan.combining import Softmax
from app.ml.sample import Sample
from app.spec.learners import Boosts


class Booster(Protocol):
    """A library's model while it trains."""

    def add_round(self, threads: int) -> None: ...

    def watched_scores(self) -> Floats2D:
        """The raw scores of the watched rows, with a column for each output."""

    def to_treelite(self, rounds: int) -> Any: ...


class Problem:
    """What a library is given: rows to fit, and perhaps rows to watch."""

    def __init__(self, sample: Sample, watched: Sample | None, seed: int) -> None:
        self.sample, self.watched = sample, watched
        self.targets = Targets.of(sample)
        self.seed = seed % 2**31

    def most_bins(self, spec: Boosts) -> int:
        """Enough to keep every code apart, except in categories that are ranked."""
        sample = self.sample
        ranked = sample.is_categorical & ~split_as_sets(spec, sample)
        bins = sample.table.batch.space.bins[sample.features]
        return int(np.where(ranked, np.minimum(bins, BINS), bins).max())

    @property
    def weights(self) -> NDArray[np.float64] | None:
        return None if (self.sample.weights == 1).all() else self.sample.weights


@singledispatch
def start_booster(spec: Boosts, problem: Problem, threads: int) -> Booster:
    """Each library registers here. No round will use more than `threads`."""
    raise NotImplementedError(f"Nothing boosts a {type(spec).__name__}")


def split_as_sets(spec: Boosts, sample: Sample) -> NDArray[np.bool_]:
    """Which features are categories whose levels a split may choose freely."""
    levels = sample.table.batch.space.levels[sample.features]
    few = spec.max_set_levels is None or levels <= spec.max_set_levels
    return np.logical_and(sample.is_categorical, few)


def library_matrix(sample: Sample) -> NDArray[np.float32]:
    """The sample's codes. A missing number is NaN; a missing category is a level."""
    codes = sample.batch().codes
    if len(sample.features) < codes.shape[1]:
        codes = codes.take(sample.features, axis=1)
    matrix = codes.astype(np.float32)
    if codes.min() == MISSING_CODE:
        matrix[(codes == MISSING_CODE) & ~sample.is_categorical] = np.nan
    return matrix


class Boosting:
    """A booster, a round at a time."""

    def __init__(
        self, spec: Boosts, sample: Sample, watched: Sample | None, context: Context
    ) -> None:
        self._problem = Problem(sample, watched, context.seed)
        with context.all_threads_or_one() as threads:
            self._pacer = Pacer(threads, cells=len(sample) * len(sample.features))
            self._booster = start_booster(spec, self._problem, self._pacer.most)

    def add_round(self, context: Context) -> None:
        with context.all_threads_or_one() as idle, self._pacer.timing(idle) as threads:
            self._booster.add_round(threads)

    def watched_outputs(self) -> Floats2D:
        table, targets = self._problem.sample.table, self._problem.targets
        scores = self._booster.watched_scores()
        bias = targets.bias(np.zeros(len(targets.outputs)), table.classes)
        outputs = np.tile(bias, (len(scores), 1))
        outputs[:, targets.outputs] += scores.astype(float) * targets.scale
        return softmax(outputs, 1.0, False) if table.classes else outputs

    def plan(self, rounds: int) -> Plan:
        sample, targets = self._problem.sample, self._problem.targets
        forest = to_forest(self._booster.to_treelite(rounds), sample, targets)
        return Softmax(forest) if sample.table.classes else forest


@fitter.register
def fit_booster(spec: Boosts, sample: Sample, context: Context) -> Plan:
    """Fit on all of the sample, for the rounds that the spec or early stopping says."""
    rounds, share = spec.n_estimators, 1.0
    if spec.early_stopping_rounds:
        rounds, share = _best_rounds(spec, sample, context.part(0, 0.5)), 0.5
    boosting = Boosting(spec, sample, None, context)
    for _ in range(rounds):
        boosting.add_round(context)
        context.advance(share / rounds)
    return boosting.plan(rounds)


def _best_rounds(spec: Boosts, sample: Sample, context: Context) -> int:
    split = holdout(sample, spec.validation_fraction, context.rng())
    if split is None or constant_plan(sample.at(split.train)):
        return spec.n_estimators
    table, watched = sample.table, sample.at(split.test)
    boosting = Boosting(spec, sample.at(split.train), watched, context)
    scored = Scored(watched.targets, np.empty((0, 0)), watched.weights, table.positive)
    best_loss, best = np.inf, spec.n_estimators
    for done in range(1, spec.n_estimators + 1):
        boosting.add_round(context)
        context.advance(1 / spec.n_estimators)
        outputs = boosting.watched_outputs()
        if (now := loss(table.metric, replace(scored, outputs=outputs))) < best_loss:
            best_loss, best = now, done
        elif done - best >= (spec.early_stopping_rounds or 0):
            break
    return best
