"""Joining `auto`'s finishers into an ensemble, and scoring that choice fairly.

Each fold is scored by the rounds, weights and temperature that its teachers chose.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from app.ml.arrays import Floats, Floats2D, Ints
from app.ml.context import Context
from app.ml.data.batch import Batch
from app.ml.ensembles.stacking import stack
from app.ml.ensembles.voting import vote
from app.ml.plan.combining import Stack
from app.ml.plan.members import Ensemble, StagedOutputs
from app.ml.plan.node import Plan
from app.ml.search.auto.ensemble_selection import (
    blended,
    choose_temperature,
    choose_weights,
)
from app.ml.search.auto.fit_candidate import CandidateResult
from app.ml.search.auto.folds import Folds
from app.ml.search.search_loss import search_loss
from app.ml.validation.out_of_fold import OutOfFold, out_of_fold
from app.ml.validation.splits import at_most
from app.spec.nodes import StackingSpec, VotingSpec

_MOST_CHOOSING_ROWS = 25_000
_DISSECTED_ROWS = 4_000
# A stack has more freedom than a vote, so it needs rows, and a clear win.
_FEWEST_ROWS_TO_STACK, _STACK_MUST_GAIN = 1_000, 0.003


@dataclass(frozen=True)
class _Known:
    """Stands in for a member whose outputs for the rows at hand are known."""

    outputs: Floats2D
    cost: float = 0.0

    def predict(self, batch: Batch) -> Floats2D:
        return self.outputs.copy()


@dataclass(frozen=True)
class Choice:
    members: Ints  # the finishers' places, heaviest first
    spec: VotingSpec | StackingSpec
    weights: Floats  # by finisher
    loss: float
    meta: Stack | None = None

    def plan(self, members: Sequence[Plan], arena: Folds) -> Plan:
        if isinstance(self.spec, VotingSpec):
            return vote(self.spec, members, arena.sample)
        assert self.meta is not None
        return replace(self.meta, members=tuple(members))


def choose(
    arena: Folds, finishes: Sequence[CandidateResult], folds: Sequence[int]
) -> Choice:
    """The vote that these folds favour."""
    metric, positions = arena.sample.table.metric, _joined(arena.tests, folds)
    rows = slice(None, None, len(positions) // _MOST_CHOOSING_ROWS + 1)
    outputs = [_joined(finish.outputs, folds)[rows] for finish in finishes]
    truth = arena.scored(positions[rows], outputs[0])
    weights = choose_weights(metric, outputs, truth)
    truth = replace(truth, outputs=blended(weights, outputs))
    members = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    spec = VotingSpec(
        type="voting",
        estimators=[arena.member(finishes[i].spec) for i in members],
        weights=weights[members].round(4).tolist(),
        temperature=choose_temperature(truth),
    )
    return Choice(members, spec, weights, search_loss(metric, truth))


def assemble(
    arena: Folds, finishes: Sequence[CandidateResult], context: Context, *, scores: bool
) -> tuple[Choice, OutOfFold]:
    """The ensemble and, if it `scores`, its outputs for folds that have teachers."""
    everyone = range(len(arena.tests))
    folds = [fold for fold in everyone if arena.selection_folds(fold)]
    guides = [list(everyone), *map(arena.selection_folds, folds)]
    choice, *fair = context.part(0).map(partial(_choose, arena, finishes), guides)
    positions = _joined(arena.tests, folds)
    outputs = _fair_outputs(arena, finishes, folds, fair)
    if _may_stack(arena, choice):
        as_stack = partial(_as_stack, arena, finishes)
        pairs = list(zip([choice, *fair], guides, strict=True))
        stacked, *fair = context.part(0).map(as_stack, pairs)
        rival = _fair_outputs(arena, finishes, folds, fair)
        metric = arena.sample.table.metric
        losses = [
            search_loss(metric, arena.scored(positions, o)) for o in (outputs, rival)
        ]
        if losses[1] < losses[0] * (1 - _STACK_MUST_GAIN):
            choice, outputs = stacked, rival
    if arena.folds:
        plans = [plan for i in choice.members if (plan := finishes[i].plan)]
        plan = choice.plan(plans, arena)
    else:
        plan = out_of_fold(choice.spec, arena.sample, [], context).plan
    if not scores:
        return choice, OutOfFold(plan, positions[:0], outputs[:0])
    parts = _dissect(arena, finishes, folds, choice, context.rng())
    return choice, replace(
        OutOfFold.of(plan, [(positions, outputs)]), staged_outputs_by_fold=[parts]
    )


def _joined(by_fold: Sequence[np.ndarray], folds: Iterable[int]) -> np.ndarray:
    return np.concatenate([by_fold[fold] for fold in folds])


def _choose(
    arena: Folds,
    finishes: Sequence[CandidateResult],
    folds: list[int],
    context: Context,
) -> Choice:
    return choose(arena, finishes, folds)


def _fair_outputs(
    arena: Folds,
    finishes: Sequence[CandidateResult],
    folds: list[int],
    choices: list[Choice],
) -> Floats2D:
    outputs = []
    for fold, choice in zip(folds, choices, strict=True):
        known = [_Known(finishes[i].fair_outputs[fold]) for i in choice.members]
        batch = arena.sample.at(arena.tests[fold]).batch()
        outputs.append(choice.plan(known, arena).predict(batch))
    return np.concatenate(outputs)


def _may_stack(arena: Folds, choice: Choice) -> bool:
    """Where a stack of the bags would learn from just the outputs that are at hand."""
    table, scored = arena.sample.table, sum(map(len, arena.tests))
    if not arena.folds or not table.rows_are_independent or table.outputs > 2:
        return False
    uncapped = scored >= len(arena.sample) // arena.folds * len(arena.tests)
    return uncapped and scored >= _FEWEST_ROWS_TO_STACK and len(choice.members) > 1


def _as_stack(
    arena: Folds,
    finishes: Sequence[CandidateResult],
    taught: tuple[Choice, list[int]],
    context: Context,
) -> Choice:
    choice, folds = taught
    positions = _joined(arena.tests, folds)
    order = np.argsort(positions)
    outputs = [_joined(finishes[i].outputs, folds)[order] for i in choice.members]
    members = [OutOfFold(_Known(each), positions[order], each) for each in outputs]
    spec = StackingSpec(type="stacking", estimators=choice.spec.estimators)
    return replace(choice, spec=spec, meta=stack(spec, members, arena.sample, context))


def _dissect(
    arena: Folds,
    finishes: Sequence[CandidateResult],
    folds: list[int],
    choice: Choice,
    rng: np.random.Generator,
) -> tuple[Ints, StagedOutputs]:
    positions = _joined(arena.tests, folds)
    rows = at_most(_DISSECTED_ROWS, np.arange(len(positions)), rng)
    known = [
        _Known(_joined(finishes[i].fair_outputs, folds)[rows]) for i in choice.members
    ]
    anatomy = Ensemble.of(choice.spec, choice.plan(known, arena))
    assert anatomy is not None
    return positions[rows], anatomy.staged_outputs(
        arena.sample.at(positions[rows]).batch()
    )
