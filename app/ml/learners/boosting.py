"""What LightGBM and XGBoost share here: rounds, early stopping, and the plan."""

from dataclasses import replace
from functools import singledispatch
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from app.ml.arrays import Floats2D
from app.ml.context import Context
from app.ml.data.sample import Sample
from app.ml.fitting import constant_plan, fitter
from app.ml.kernels.combining import softmax
from app.ml.learners.booster_matrix import Columns
from app.ml.learners.inputs import Targets
from app.ml.learners.thread_tuning import ThreadTuner
from app.ml.learners.treelite_import import to_forest
from app.ml.metrics.scoring import Scored, loss
from app.ml.plan.combining import Softmax
from app.ml.plan.node import Plan
from app.ml.validation.splits import holdout
from app.spec.learners import Boosts


class Booster(Protocol):
    """A library's model while it trains."""

    columns: Columns

    def add_round(self, threads: int) -> None: ...

    def watched_scores(self) -> Floats2D:
        """The raw scores of the watched rows, with a column for each output."""

    def to_treelite(self, rounds: int, threads: int) -> Any: ...


class Problem:
    """What a library is given: rows to fit, and perhaps rows to watch."""

    def __init__(self, sample: Sample, watched: Sample | None, seed: int) -> None:
        self.sample, self.watched = sample, watched
        self.targets = Targets.of(sample)
        self.seed = seed % 2**31

    @property
    def weights(self) -> NDArray[np.float64] | None:
        return None if (self.sample.weights == 1).all() else self.sample.weights


@singledispatch
def start_booster(spec: Boosts, problem: Problem, threads: int) -> Booster:
    """Each library registers here. No round will use more than `threads`."""
    raise NotImplementedError(f"Nothing boosts a {type(spec).__name__}")


class Boosting:
    """A booster, a round at a time."""

    def __init__(
        self, spec: Boosts, sample: Sample, watched: Sample | None, context: Context
    ) -> None:
        self._problem, self._context = Problem(sample, watched, context.seed), context
        with context.all_threads_or_one() as threads:
            self._pacer = ThreadTuner(threads, cells=len(sample) * len(sample.features))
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
        with self._context.all_threads_or_one() as threads:
            model = self._booster.to_treelite(rounds, min(threads, self._pacer.most))
        forest = to_forest(model, self._booster.columns, targets)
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
