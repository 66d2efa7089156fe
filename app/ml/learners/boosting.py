"""What LightGBM and XGBoost share here: their inputs, early stopping, and conversion.

Both train on the codes that our own trees use. They would bin the values anyway, and
this way they lose nothing to float32, and one encoding of a row serves every tree.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from app.ml.context import Context
from app.ml.evaluation.metrics import Scored, loss
from app.ml.evaluation.splits import holdout
from app.ml.fitting import constant_plan
from app.ml.kernels.compiling import Floats2D
from app.ml.kernels.dense import softmax
from app.ml.kernels.layout import MISSING_CODE
from app.ml.learners.conversion import to_forest
from app.ml.learners.inputs import Targets
from app.ml.plan.batch import Plan
from app.ml.plan.combining import Softmax
from app.ml.sample import Sample
from app.spec.learners import Boosts

# A round over fewer cells than this is over before a second thread can help.
_CELLS_FOR_THREADS = 30_000


class Booster(Protocol):
    """A library's model while it trains."""

    def add_round(self, threads: int) -> None: ...

    def watched_scores(self) -> Floats2D:
        """The raw scores of the watched rows, with a column for each output."""

    def to_treelite(self) -> Any: ...


class Problem:
    """What a library is given: rows to fit, and perhaps rows to watch."""

    def __init__(self, sample: Sample, watched: Sample | None, seed: int) -> None:
        self.sample, self.watched = sample, watched
        self.targets = Targets.of(sample)
        self.seed = seed % 2**31
        self.most_bins = int(sample.table.batch.space.bins[sample.features].max())

    @property
    def weights(self) -> NDArray[np.float64] | None:
        return None if (self.sample.weights == 1).all() else self.sample.weights

    def outputs(self, scores: Floats2D) -> Floats2D:
        """A library's raw scores, as the table's probabilities or numbers."""
        table, targets = self.sample.table, self.targets
        bias = targets.bias(np.zeros(len(targets.outputs)), table.classes)
        outputs = np.tile(bias, (len(scores), 1))
        outputs[:, targets.outputs] += scores.astype(float) * targets.scale
        return softmax(outputs, 1.0, False) if table.classes else outputs

    def plan(self, booster: Booster) -> Plan:
        forest = to_forest(booster.to_treelite(), self.sample, self.targets)
        return Softmax(forest) if self.sample.table.classes else forest


Start = Callable[[Problem, int], Booster]


def library_matrix(sample: Sample) -> NDArray[np.float32]:
    """The sample's codes. A missing number is NaN; a missing category is a level."""
    codes = sample.batch().codes
    if len(sample.features) < codes.shape[1]:
        codes = codes.take(sample.features, axis=1)
    matrix = codes.astype(np.float32)
    matrix[(codes == MISSING_CODE) & ~sample.is_categorical] = np.nan
    return matrix


def boost(spec: Boosts, start: Start, sample: Sample, context: Context) -> Plan:
    """Fit on all of the sample, for the rounds that the spec or early stopping says."""
    rounds, share = spec.n_estimators, 1.0
    if spec.early_stopping_rounds:
        rounds, share = _best_rounds(spec, start, sample, context.part(0, 0.5)), 0.5
    problem = Problem(sample, None, context.seed)
    booster = _begin(start, problem, context)
    for _ in range(rounds):
        _add_round(booster, problem, context)
        context.advance(share / rounds)
    return problem.plan(booster)


def _begin(start: Start, problem: Problem, context: Context) -> Booster:
    with context.idle_threads() as threads:
        return start(problem, _useful(threads, problem))


def _add_round(booster: Booster, problem: Problem, context: Context) -> None:
    with context.idle_threads() as threads:
        booster.add_round(_useful(threads, problem))


def _useful(threads: int, problem: Problem) -> int:
    cells = len(problem.sample) * len(problem.sample.features)
    return min(threads, 1 + cells // _CELLS_FOR_THREADS)


def _best_rounds(spec: Boosts, start: Start, sample: Sample, context: Context) -> int:
    split = holdout(sample, spec.validation_fraction, context.rng())
    if split is None or constant_plan(sample.at(split.train)):
        return spec.n_estimators
    table, watched = sample.table, sample.at(split.test)
    problem = Problem(sample.at(split.train), watched, context.seed)
    booster = _begin(start, problem, context)
    scored = Scored(watched.targets, np.empty((0, 0)), watched.weights, table.positive)
    best_loss, best = np.inf, spec.n_estimators
    for done in range(1, spec.n_estimators + 1):
        _add_round(booster, problem, context)
        context.advance(1 / spec.n_estimators)
        outputs = problem.outputs(booster.watched_scores())
        if (now := loss(table.metric, replace(scored, outputs=outputs))) < best_loss:
            best_loss, best = now, done
        elif done - best >= (spec.early_stopping_rounds or 0):
            break
    return best
