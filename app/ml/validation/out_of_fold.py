"""Fitting a spec, and predicting rows by fits that never saw them.

Validation and stacking both need just this pair.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.ml.arrays import Floats2D, Ints
from app.ml.context import Context
from app.ml.data.batch import Batch
from app.ml.data.sample import Sample
from app.ml.ensembles.bagging import Bag, fit_bag
from app.ml.ensembles.dividing import divides
from app.ml.fitting import fit
from app.ml.plan.members import Ensemble, StagedOutputs
from app.ml.plan.node import Plan
from app.ml.validation.splits import Split, at_most
from app.spec.node import Node
from app.spec.nodes import BaggingSpec

_MOST_ROWS_PER_TASK = 16_384
_MICROSECONDS_PER_TASK = 20_000
# What taking the folds' ensembles apart may cost, for all folds together.
_DISSECTED_MICROSECONDS = 50_000
_DISSECTED_CELLS = 20_000


@dataclass(frozen=True)
class OutOfFold:
    plan: Plan  # fitted on the whole sample, just as `fit` would
    positions: Ints  # ascending
    outputs: Floats2D
    # What shows how the error falls as members are added: the rows that each member of
    # a bag drew, or each fold's dissection with the positions of its rows.
    drawn: Sequence[NDArray[np.uint8]] = ()
    staged_outputs_by_fold: Sequence[tuple[Ints, StagedOutputs]] = ()

    @classmethod
    def of(cls, plan: Plan, scored: Iterable[tuple[Ints, Floats2D]]) -> OutOfFold:
        """From some sets of positions, each with its outputs. NaN means unscored."""
        positions, outputs = map(np.concatenate, zip(*scored, strict=True))
        order = np.argsort(positions)
        order = order[~np.isnan(outputs[order, 0])]
        return cls(plan, positions[order], outputs[order])


def out_of_bag(
    spec: BaggingSpec, sample: Sample, positions: Ints, context: Context
) -> OutOfFold:
    """Score these positions, less any that every member drew."""
    bag = fit_bag(spec, sample, context.part(0, 0.9))
    return scored_out_of_bag(bag, positions, context.part(1, 0.1))


def scored_out_of_bag(bag: Bag, positions: Ints, context: Context) -> OutOfFold:
    outputs = bag.out_of_bag(positions, context)
    return replace(OutOfFold.of(bag.plan(), [(positions, outputs)]), drawn=bag.drawn)


def out_of_fold(
    spec: Node,
    sample: Sample,
    splits: Sequence[Split],
    context: Context,
    *,
    staged_outputs: bool = False,
) -> OutOfFold:
    """Score the test rows of these splits and, if asked, some by each fold's parts."""
    whole = Split(np.arange(len(sample)), np.empty(0, np.int64))
    fits = [whole, *splits]
    costs = [len(split.train) for split in fits]
    share = 1 / len(splits) if staged_outputs and splits else 0.0
    fit_split = partial(_fit_split, spec, sample, share)
    results = context.distribute(fit_split, fits, costs, lambda _: divides(spec))
    assert results[0].plan is not None
    scored = [(split.test, r.outputs) for split, r in zip(fits, results, strict=True)]
    staged_outputs_by_fold = [
        result.dissection for result in results if result.dissection
    ]
    return replace(
        OutOfFold.of(results[0].plan, scored),
        staged_outputs_by_fold=staged_outputs_by_fold,
    )


class _Fit(NamedTuple):
    plan: Plan | None  # a fold's is let go at once
    outputs: Floats2D
    dissection: tuple[Ints, StagedOutputs] | None = None


def _fit_split(
    spec: Node, sample: Sample, dissected_share: float, split: Split, context: Context
) -> _Fit:
    if not len(split.test):
        return _Fit(fit(spec, sample, context), np.empty((0, sample.table.outputs)))
    plan = fit(spec, sample.at(split.train), context)
    outputs = predict(plan, sample.at(split.test).batch(), context.part(0))
    if not dissected_share or not (anatomy := Ensemble.of(spec, plan)):
        return _Fit(None, outputs)
    by_time = _DISSECTED_MICROSECONDS / (plan.cost + 1)
    rows = np.clip(min(by_time, _DISSECTED_CELLS / sample.table.outputs), 500, 4000)
    positions = at_most(ceil(rows * dissected_share), split.test, context.rng())
    dissection = anatomy.staged_outputs(sample.at(positions).batch())
    return _Fit(None, outputs, (positions, dissection))


def predict(plan: Plan, batch: Batch, context: Context) -> Floats2D:
    """The plan's outputs, in blocks that bound memory and share idle threads."""
    by_time = min(batch.size * plan.cost / _MICROSECONDS_PER_TASK, batch.size / 512)
    tasks = int(max(batch.size / _MOST_ROWS_PER_TASK, by_time)) + 1
    blocks = np.array_split(np.arange(batch.size), tasks)
    return np.concatenate(context.map(partial(_predict, plan, batch), blocks))


def _predict(plan: Plan, batch: Batch, rows: Ints, context: Context) -> Floats2D:
    return plan.predict(batch.take(rows))
