"""Out-of-fold prediction, as in `cross_val_predict`, plus the fit on all rows.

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
from app.ml.data.splits import Split, at_most
from app.ml.features.pipeline import FeaturePipeline
from app.ml.learners.base import Fit
from app.ml.plan.clipping import Limits, clipped
from app.ml.plan.members import Ensemble, StagedOutputs
from app.ml.plan.node import Plan
from app.spec.node import Node

_MOST_ROWS_PER_TASK = 16_384
_MICROSECONDS_PER_TASK = 20_000
# What staged outputs may cost, for all folds together.
_STAGED_MICROSECONDS = 50_000
_STAGED_CELLS = 20_000


@dataclass(frozen=True)
class OutOfFold:
    plan: Plan  # fitted on the whole sample, just as `fit` would
    positions: Ints  # in the sample, ascending
    outputs: Floats2D  # (positions, outputs), each row's from a fit that lacked it
    # For the report's error curve, after out-of-bag scoring: a bit for each row that
    # each member drew, and the pipeline that the scored rows went through.
    drawn: Sequence[NDArray[np.uint8]] = ()
    leave_one_out: FeaturePipeline | None = None
    # For the same curve otherwise: some of each fold's positions, with their outputs.
    staged: Sequence[tuple[Ints, StagedOutputs]] = ()

    @classmethod
    def of(cls, plan: Plan, scored: Iterable[tuple[Ints, Floats2D]]) -> OutOfFold:
        """From some sets of positions, each with its outputs."""
        positions, outputs = map(np.concatenate, zip(*scored, strict=True))
        order = np.argsort(positions)
        return cls(plan, positions[order], outputs[order])

    def within(self, limits: Limits) -> OutOfFold:
        """With its outputs as a model with these bounds would give them."""
        staged = [
            (rows, replace(at, stages=[clipped(each, limits) for each in at.stages]))
            for rows, at in self.staged
        ]
        return replace(self, outputs=clipped(self.outputs, limits), staged=staged)


def out_of_fold(
    fit: Fit,
    spec: Node,
    sample: Sample,
    splits: Sequence[Split],
    context: Context,
    *,
    staged: bool = False,
    plan: Plan | None = None,
) -> OutOfFold:
    """Score the test rows of these splits; if `staged`, some at each ensemble size.

    `plan` is the fit on the whole sample, if that has been made already.
    """
    whole = Split(np.arange(len(sample)), np.empty(0, np.int64))
    fits = list(splits) if plan else [whole, *splits]
    share = 1 / len(splits) if staged and splits else 0.0
    results = context.distribute(
        partial(_fit_split, fit, spec, sample, share),
        fits,
        [len(split.train) for split in fits],
        lambda _: spec.has_parallel_members,
    )
    plan = plan or results[0].plan
    assert plan is not None
    scored = [(split.test, r.outputs) for split, r in zip(fits, results, strict=True)]
    stages = [result.staged for result in results if result.staged]
    return replace(OutOfFold.of(plan, scored), staged=stages)


class _SplitResult(NamedTuple):
    plan: Plan | None  # a fold's is not kept
    outputs: Floats2D
    staged: tuple[Ints, StagedOutputs] | None = None


def _fit_split(
    fit: Fit,
    spec: Node,
    sample: Sample,
    staged_share: float,
    split: Split,
    context: Context,
) -> _SplitResult:
    width = sample.table.outputs
    if not len(split.test):
        return _SplitResult(fit(spec, sample, context), np.empty((0, width)))
    plan = fit(spec, sample.at(split.train), context)
    outputs = predict(plan, sample.at(split.test).batch(), context.part(0))
    if not staged_share or not (ensemble := Ensemble.of(spec, plan)):
        return _SplitResult(None, outputs)
    by_time = _STAGED_MICROSECONDS / (plan.cost + 1)
    rows = np.clip(min(by_time, _STAGED_CELLS / width), 500, 4000)
    positions = at_most(ceil(rows * staged_share), split.test, context.rng())
    stages = ensemble.staged_outputs(sample.at(positions).batch())
    return _SplitResult(None, outputs, (positions, stages))


def predict(plan: Plan, batch: Batch, context: Context) -> Floats2D:
    """The plan's outputs, in blocks that bound memory and share idle threads."""
    by_time = min(batch.size * plan.cost / _MICROSECONDS_PER_TASK, batch.size / 512)
    tasks = int(max(batch.size / _MOST_ROWS_PER_TASK, by_time)) + 1
    blocks = np.array_split(np.arange(batch.size), tasks)
    return np.concatenate(context.map(partial(_predict, plan, batch), blocks))


def _predict(plan: Plan, batch: Batch, rows: Ints, context: Context) -> Floats2D:
    return plan.predict(batch.take(rows))
