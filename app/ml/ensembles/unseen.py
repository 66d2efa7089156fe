"""Fitting a spec, and predicting rows by fits that never saw them.

Validation and stacking both need just this pair.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from app.ml.context import Context
from app.ml.ensembles.bagging import fit_bag
from app.ml.evaluation.splits import Split
from app.ml.fitting import fit
from app.ml.kernels.compiling import Floats2D, Ints
from app.ml.plan.batch import Batch, Plan
from app.ml.sample import Sample
from app.spec.node import Node
from app.spec.nodes import BaggingSpec

_MOST_ROWS_PER_TASK = 16_384
_MICROSECONDS_PER_TASK = 20_000


@dataclass(frozen=True)
class Unseen:
    plan: Plan  # fitted on the whole sample, just as `fit` would
    positions: Ints  # ascending
    outputs: Floats2D


def out_of_bag(
    spec: BaggingSpec, sample: Sample, positions: Ints, context: Context
) -> Unseen:
    """Score these positions, less any that every member drew."""
    bag = fit_bag(spec, sample, context.part(0, 0.9))
    outputs = bag.out_of_bag(positions, context.part(1, 0.1))
    scored = ~np.isnan(outputs[:, 0])
    return Unseen(bag.plan(), positions[scored], outputs[scored])


def out_of_fold(
    spec: Node, sample: Sample, splits: Sequence[Split], context: Context
) -> Unseen:
    """Score the test rows of these splits."""
    whole = Split(np.arange(len(sample)), np.empty(0, np.int64))
    fits = [whole, *splits]
    costs = [len(split.train) for split in fits]
    results = context.map(partial(_fit_split, spec, sample), fits, costs)
    plan, positions = results[0][0], np.concatenate([split.test for split in fits])
    assert plan is not None
    order = np.argsort(positions)
    outputs = np.concatenate([outputs for _, outputs in results])
    return Unseen(plan, positions[order], outputs[order])


def _fit_split(
    spec: Node, sample: Sample, split: Split, context: Context
) -> tuple[Plan | None, Floats2D]:
    if not len(split.test):
        return fit(spec, sample, context), np.empty((0, sample.table.outputs))
    plan = fit(spec, sample.at(split.train), context)
    return None, predict(plan, sample.at(split.test).batch(), context.part(0))


def predict(plan: Plan, batch: Batch, context: Context) -> Floats2D:
    """The plan's outputs, in blocks that bound memory and share idle threads."""
    by_time = min(batch.size * plan.cost / _MICROSECONDS_PER_TASK, batch.size / 512)
    tasks = int(max(batch.size / _MOST_ROWS_PER_TASK, by_time)) + 1
    blocks = np.array_split(np.arange(batch.size), tasks)
    return np.concatenate(context.map(partial(_predict, plan, batch), blocks))


def _predict(plan: Plan, batch: Batch, rows: Ints, context: Context) -> Floats2D:
    return plan.predict(batch.take(rows))
