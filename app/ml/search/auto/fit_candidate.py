"""Fitting one candidate on all folds in lockstep, until early stopping or time-out."""

import time
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from app.ml.arrays import Floats, Floats2D
from app.ml.context import Context
from app.ml.ensembles.bagging import Bag
from app.ml.fitting import start
from app.ml.learners.base import Learner
from app.ml.learners.early_stopping import EarlyStopping
from app.ml.plan.node import Plan
from app.ml.search.auto.folds import SearchFolds
from app.ml.search.auto.footprint import Footprint
from app.spec.nodes import AnyNode

# The folds are scored each time that the steps have grown by this factor.
_GROWTH = 1.3
# A relative gain between two such scorings that is too small to count.
_NO_GAIN = 2e-4
_PATIENCE, _PATIENCE_SHARE = 10, 0.5
# The relative gain that other candidates would bring while this one overruns.
_GAIN_OF_OTHERS = 0.01


@dataclass(frozen=True)
class CandidateBudget:
    name: str
    spec: AnyNode
    seconds: float
    # It may run this long instead, while it gains quickly and is below `loss_to_beat`.
    most_seconds: float
    loss_to_beat: float
    conversion_seconds_per_step: float  # to turn a library's trees into a plan
    fewest_steps: int = 1  # which it takes however late it is


@dataclass(frozen=True)
class CandidateResult:
    name: str
    spec: AnyNode  # with the best number of steps
    plan: Plan | None  # the bag of the folds' fits, where that is the model
    outputs: list[Floats2D]  # out of fold, by fold
    # By fold, at the number of steps that was best on that fold's selection folds.
    nested_outputs: list[Floats2D]
    loss: float
    seconds: float
    seconds_per_step: float
    timed_out: bool
    wasted_seconds: float = 0.0  # on the steps after the best
    footprint: Footprint = field(default_factory=Footprint)

    @property
    def refit_seconds(self) -> float:
        return self.seconds - self.wasted_seconds


def fit_candidate(
    folds: SearchFolds, budget: CandidateBudget, context: Context
) -> CandidateResult:
    started, numbers = time.monotonic(), range(len(folds.tests))
    learners = context.part(0).map(partial(_start, folds, budget.spec), numbers)
    curve, steps, wanted = _LearningCurve(folds), 0, 1
    stepping, converting = time.monotonic(), budget.conversion_seconds_per_step
    while wanted > steps:
        before = time.monotonic()
        curve.add(wanted, context.part(0).map(partial(_step, wanted - steps), learners))
        now = time.monotonic()
        context.advance((now - before) / budget.seconds)
        pace, steps = max(now - before, 1e-6) / (wanted - steps), wanted
        gain_per_second = curve.gain / (pace * steps * (_GROWTH - 1))
        gains_quickly = gain_per_second * budget.most_seconds > _GAIN_OF_OTHERS
        overruns = gains_quickly and curve.stopping.best_loss < budget.loss_to_beat
        left = (budget.most_seconds if overruns else budget.seconds) - (now - started)
        affordable = (left - steps * converting) / (pace + converting)
        affordable = max(affordable, budget.fewest_steps - steps)
        more = min(max(steps * (_GROWTH - 1), min(steps, 4)), affordable)
        if not curve.stopping.should_stop and more >= 0.03 * steps:
            wanted = min(steps + int(more), budget.spec.steps)
    best_steps = curve.stopping.best_step
    spec, plan = budget.spec.with_steps(best_steps), None
    if folds.count:
        plans = context.part(0).map(partial(_plan, best_steps), learners)
        plan = Bag.of_plans(folds.bag(spec), folds.sample, plans).plan()
    stored = plan or learners[-1].plan(best_steps)
    return CandidateResult(
        budget.name,
        spec,
        plan,
        curve.best_outputs,
        curve.nested_outputs,
        curve.stopping.best_loss,
        time.monotonic() - started,
        (now - stepping) / steps,
        timed_out=not curve.stopping.should_stop and steps < budget.spec.steps,
        wasted_seconds=(now - stepping) * (1 - best_steps / steps),
        footprint=Footprint.of(stored, budget.name, folds.kept_fits),
    )


def _start(
    folds: SearchFolds, spec: AnyNode, fold: int, context: Context
) -> Learner[Any]:
    sample, context = folds.training(spec, fold, context)
    return start(spec, sample, context, folds.sample.at(folds.tests[fold]).batch())


def _step(steps: int, learner: Learner[Any], context: Context) -> Floats2D:
    learner.take_steps(steps, context)
    return learner.validation_outputs()


def _plan(steps: int, learner: Learner[Any], context: Context) -> Plan:
    return learner.plan(steps)


class _LearningCurve:
    """Early stopping on the folds' mean loss, and the outputs at the best step."""

    def __init__(self, folds: SearchFolds) -> None:
        self._folds = folds
        self._sizes = np.array([folds.sample.weights[t].sum() for t in folds.tests])
        self.stopping = EarlyStopping(_PATIENCE, _PATIENCE_SHARE)
        self._nested = [EarlyStopping(_PATIENCE) for _ in folds.tests]
        self.gain = np.inf  # relative, if the steps were to grow by `_GROWTH`
        self.best_outputs: list[Floats2D] = []
        self.nested_outputs: list[Floats2D] = []

    def add(self, steps: int, outputs: list[Floats2D]) -> None:
        folds, stopping = self._folds, self.stopping
        scored = map(folds.scored, folds.tests, outputs, strict=True)
        metric = folds.sample.table.metric
        losses: Floats = np.array([metric.search_loss(each) for each in scored])
        loss, tolerance = float(np.average(losses, weights=self._sizes)), 0.0
        if not stopping.step:
            self.nested_outputs = list(outputs)
        else:
            best, growths = (
                stopping.best_loss,
                np.emath.logn(_GROWTH, steps / stopping.step),
            )
            self.gain = (1 - loss / best) / growths if best else 0.0
            tolerance = _NO_GAIN * growths * best
        if stopping.update(steps, loss, tolerance):
            self.best_outputs = outputs
        for fold, nested in enumerate(self._nested):
            others = folds.selection_folds(fold)
            if nested.update(steps, float(losses[others] @ self._sizes[others])):
                self.nested_outputs[fold] = outputs[fold]
