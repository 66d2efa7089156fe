"""Growing one candidate on every fold in step, until it stops gaining or time is up."""

import time
from dataclasses import dataclass
from functools import partial

import numpy as np

from app.ml.arrays import Floats, Floats2D
from app.ml.context import Context
from app.ml.ensembles.bagging import Bag
from app.ml.plan.node import Plan
from app.ml.search.auto.folds import Folds
from app.ml.search.runs import Run, most_rounds, start, with_rounds
from app.ml.search.search_loss import search_loss
from app.spec.nodes import AnyNode

# The folds are scored each time that the rounds have grown by this factor.
_GROWTH = 1.3
# A relative gain over one such step that is too small to count.
_NO_GAIN = 2e-4
# What other candidates would gain, in the time that a leader could take as overtime.
_GAIN_OF_OTHERS = 0.03


@dataclass(frozen=True)
class Entry:
    name: str
    spec: AnyNode
    seconds: float
    # It may run this long instead, while it gains briskly and is below `to_beat`.
    most_seconds: float
    to_beat: float
    seconds_to_keep_round: float


@dataclass(frozen=True)
class CandidateResult:
    name: str
    spec: AnyNode  # with the best number of rounds
    plan: Plan | None  # the bag of the folds' fits, where that is the model
    outputs: list[Floats2D]  # by fold
    # By fold, after the number of rounds that was best for the fold's teachers.
    fair_outputs: list[Floats2D]
    loss: float
    seconds: float
    seconds_per_round: float
    cut_short: bool


def fit_candidate(arena: Folds, entry: Entry, context: Context) -> CandidateResult:
    started, folds = time.monotonic(), range(len(arena.tests))
    runs = context.part(0).map(partial(_start, arena, entry.spec), folds)
    curve, rounds, wanted = _Curve(arena), 0, 1
    growing, keeping = time.monotonic(), entry.seconds_to_keep_round
    while wanted > rounds:
        before = time.monotonic()
        outputs = context.part(0).map(partial(_grow, wanted - rounds), runs)
        curve.add(wanted, outputs)
        now = time.monotonic()
        context.advance((now - before) / entry.seconds)
        pace, rounds = max(now - before, 1e-6) / (wanted - rounds), wanted
        gain_per_second = curve.gain / (pace * rounds * (_GROWTH - 1))
        brisk = gain_per_second * entry.most_seconds > _GAIN_OF_OTHERS
        overtime = brisk and curve.loss < entry.to_beat
        allowed = entry.most_seconds if overtime else entry.seconds
        affordable = (allowed - (now - started) - rounds * keeping) / (pace + keeping)
        step = min(max(rounds * (_GROWTH - 1), min(rounds, 4)), affordable)
        if not curve.is_flat and step >= 0.03 * rounds:
            wanted = min(rounds + int(step), most_rounds(entry.spec))
    spec, plan = with_rounds(entry.spec, curve.best_rounds), None
    if arena.folds:
        fits = context.part(0).map(partial(_plan, curve.best_rounds), runs)
        plan = Bag(arena.bag(spec), arena.sample, fits, []).plan()
    return CandidateResult(
        entry.name,
        spec,
        plan,
        curve.best_outputs,
        curve.fair_outputs,
        curve.loss,
        time.monotonic() - started,
        (now - growing) / rounds,
        cut_short=not curve.is_flat and rounds < most_rounds(entry.spec),
    )


def _start(arena: Folds, spec: AnyNode, fold: int, context: Context) -> Run:
    sample, context = arena.training(spec, fold, context)
    return start(spec, sample, arena.sample.at(arena.tests[fold]), context)


def _grow(rounds: int, run: Run, context: Context) -> Floats2D:
    for _ in range(rounds):
        run.add_round(context)
        context.advance(0.0)
    return run.watched_outputs()


def _plan(rounds: int, run: Run, context: Context) -> Plan:
    return run.plan(rounds)


class _Curve:
    """The folds' losses as the rounds go by, and their outputs at the best of them."""

    def __init__(self, arena: Folds) -> None:
        self._arena = arena
        self._sizes = np.array([arena.sample.weights[t].sum() for t in arena.tests])
        self._fair_losses = np.full(len(arena.tests), np.inf)
        self._rounds = self._gained_at = self.best_rounds = 0
        self.loss, self.gain = np.inf, np.inf
        self.best_outputs: list[Floats2D] = []
        self.fair_outputs: list[Floats2D] = []

    @property
    def is_flat(self) -> bool:
        return self._rounds >= 1.5 * self._gained_at + 10

    def add(self, rounds: int, outputs: list[Floats2D]) -> None:
        arena = self._arena
        scored = map(arena.scored, arena.tests, outputs, strict=True)
        losses: Floats = np.array(
            [search_loss(arena.sample.table.metric, s) for s in scored]
        )
        loss = float(np.average(losses, weights=self._sizes))
        if not self._rounds:
            self.loss, self.fair_outputs = loss, list(outputs)
        else:
            per_step = np.log(_GROWTH) / np.log(rounds / self._rounds)
            self.gain = (1 - loss / self.loss) * per_step if self.loss else 0.0
        self._rounds = rounds
        if self.gain > 0:
            self.loss, self.best_rounds, self.best_outputs = loss, rounds, outputs
        if self.gain > _NO_GAIN:
            self._gained_at = rounds
        for fold, own in enumerate(outputs):
            selection_folds = arena.selection_folds(fold)
            fair = losses[selection_folds] @ self._sizes[selection_folds]
            if fair < self._fair_losses[fold]:
                self._fair_losses[fold], self.fair_outputs[fold] = fair, own
