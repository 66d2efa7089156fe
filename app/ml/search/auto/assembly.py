"""Joining `auto`'s candidates into an ensemble, scored by nested cross-validation.

A fold is scored with the steps, weights and temperature that other folds chose.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from app.ml.arrays import Floats, Floats2D, Ints
from app.ml.context import Context
from app.ml.data.batch import Batch
from app.ml.data.splits import at_most
from app.ml.ensembles.stacking import stack
from app.ml.ensembles.voting import vote
from app.ml.fitting import fit
from app.ml.plan.combining import Stack
from app.ml.plan.members import Ensemble, StagedOutputs
from app.ml.plan.node import Plan
from app.ml.search.auto.ensemble_selection import (
    blended,
    choose_temperature,
    choose_weights,
)
from app.ml.search.auto.fit_candidate import CandidateResult
from app.ml.search.auto.folds import SearchFolds
from app.ml.validation.out_of_fold import OutOfFold, out_of_fold
from app.spec.nodes import StackingSpec, VotingSpec

_MOST_SELECTION_ROWS = 25_000
_MOST_STAGED_ROWS = 4_000
# A stack has more freedom than a vote, so it needs rows, and a clear win.
_FEWEST_ROWS_TO_STACK, _STACK_MUST_GAIN = 1_000, 0.003

type _Results = Sequence[CandidateResult]


@dataclass(frozen=True)
class _Precomputed:
    """Stands in for a member whose outputs for the rows at hand are known."""

    outputs: Floats2D
    cost: float = 0.0

    def predict(self, batch: Batch) -> Floats2D:
        return self.outputs.copy()


@dataclass(frozen=True)
class Selection:
    members: Ints  # places among the candidates, heaviest first
    spec: VotingSpec | StackingSpec
    weights: Floats  # by candidate
    loss: float
    meta: Stack | None = None

    def plan(self, members: Sequence[Plan], folds: SearchFolds) -> Plan:
        if isinstance(self.spec, VotingSpec):
            return vote(self.spec, members, folds.sample)
        assert self.meta is not None
        return replace(self.meta, members=tuple(members))


def select(folds: SearchFolds, results: _Results, numbers: Sequence[int]) -> Selection:
    """The vote that is best on the folds with these numbers."""
    metric, positions = folds.sample.table.metric, _joined(folds.tests, numbers)
    rows = slice(None, None, len(positions) // _MOST_SELECTION_ROWS + 1)
    outputs = [_joined(result.outputs, numbers)[rows] for result in results]
    truth = folds.scored(positions[rows], outputs[0])
    weights = choose_weights(metric, outputs, truth, [r.footprint for r in results])
    truth = truth.with_outputs(blended(weights, outputs))
    members = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    spec = VotingSpec(
        type="voting",
        estimators=[folds.member(results[i].spec) for i in members],
        weights=weights[members].round(4).tolist(),
        temperature=choose_temperature(truth),
    )
    return Selection(members, spec, weights, metric.search_loss(truth))


def assemble(
    folds: SearchFolds, results: _Results, context: Context, *, scores: bool
) -> tuple[Selection, OutOfFold]:
    """The ensemble and, if `scores` is set, its nested cross-validation outputs."""
    every = list(range(len(folds.tests)))
    scored = [fold for fold in every if folds.selection_folds(fold)]
    bases = [every, *map(folds.selection_folds, scored)]
    final, *nested = context.part(0).map(
        lambda numbers, _: select(folds, results, numbers), bases
    )
    positions = _joined(folds.tests, scored)
    outputs = _nested_outputs(folds, results, scored, nested)
    if _may_stack(folds, final):
        pairs = list(zip([final, *nested], bases, strict=True))
        stacked, *nested = context.part(0).map(
            partial(_as_stack, folds, results), pairs
        )
        of_stack = _nested_outputs(folds, results, scored, nested)
        loss = folds.sample.table.metric.search_loss
        to_beat = loss(folds.scored(positions, outputs)) * (1 - _STACK_MUST_GAIN)
        if loss(folds.scored(positions, of_stack)) < to_beat:
            final, outputs = stacked, of_stack
    if folds.count:
        plans = [plan for i in final.members if (plan := results[i].plan)]
        plan = final.plan(plans, folds)
    else:
        plan = out_of_fold(fit, final.spec, folds.sample, [], context).plan
    if not scores:
        return final, OutOfFold(plan, positions[:0], outputs[:0])
    staged = _staged_outputs(folds, results, scored, final, context.rng())
    return final, replace(OutOfFold.of(plan, [(positions, outputs)]), staged=[staged])


def _joined(by_fold: Sequence[np.ndarray], numbers: Iterable[int]) -> np.ndarray:
    return np.concatenate([by_fold[fold] for fold in numbers])


def _nested_outputs(
    folds: SearchFolds, results: _Results, numbers: list[int], nested: list[Selection]
) -> Floats2D:
    outputs = []
    for fold, selection in zip(numbers, nested, strict=True):
        known = [
            _Precomputed(results[i].nested_outputs[fold]) for i in selection.members
        ]
        batch = folds.sample.at(folds.tests[fold]).batch()
        outputs.append(selection.plan(known, folds).predict(batch))
    return np.concatenate(outputs)


def _may_stack(folds: SearchFolds, selection: Selection) -> bool:
    """Whether a stack can be fitted from the stored out-of-fold outputs alone."""
    table, scored = folds.sample.table, sum(map(len, folds.tests))
    is_dealt_once = folds.first_shuffle == len(folds.tests)
    if (
        not (folds.count and is_dealt_once)
        or not table.rows_are_independent
        or table.outputs > 2
    ):
        return False
    if table.monotone or not table.has_default_objective:
        return False
    uncapped = scored >= len(folds.sample) // folds.count * len(folds.tests)
    return uncapped and scored >= _FEWEST_ROWS_TO_STACK and len(selection.members) > 1


def _as_stack(
    folds: SearchFolds,
    results: _Results,
    selected_on: tuple[Selection, list[int]],
    context: Context,
) -> Selection:
    selection, numbers = selected_on
    positions = _joined(folds.tests, numbers)
    order = np.argsort(positions)
    outputs = [_joined(results[i].outputs, numbers)[order] for i in selection.members]
    members = [OutOfFold(_Precomputed(o), positions[order], o) for o in outputs]
    spec = StackingSpec(type="stacking", estimators=selection.spec.estimators)
    meta = stack(fit, spec, members, folds.sample, context)
    return replace(selection, spec=spec, meta=meta)


def _staged_outputs(
    folds: SearchFolds,
    results: _Results,
    numbers: list[int],
    selection: Selection,
    rng: np.random.Generator,
) -> tuple[Ints, StagedOutputs]:
    positions = _joined(folds.tests, numbers)
    rows = at_most(_MOST_STAGED_ROWS, np.arange(len(positions)), rng)
    known = [
        _Precomputed(_joined(results[i].nested_outputs, numbers)[rows])
        for i in selection.members
    ]
    ensemble = Ensemble.of(selection.spec, selection.plan(known, folds))
    assert ensemble is not None
    batch = folds.sample.at(positions[rows]).batch()
    return positions[rows], ensemble.staged_outputs(batch)
