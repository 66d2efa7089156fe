"""Stacking: a meta-model that learns from its members' out-of-fold predictions."""

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from app.errors import InvalidInputError
from app.ml.arrays import Floats2D, Ints
from app.ml.context import Context
from app.ml.data.batch import NUMERIC
from app.ml.data.binning import binned
from app.ml.data.sample import Sample
from app.ml.data.splits import Split, folds
from app.ml.ensembles.bagging import fit_out_of_bag
from app.ml.learners.base import Fit, OneStepLearner
from app.ml.plan.combining import Stack, passed_on, stacked_features
from app.ml.plan.node import Plan
from app.ml.validation.out_of_fold import OutOfFold, out_of_fold
from app.spec.bags import as_bagging, enough_out_of_bag, shares_learnt_features
from app.spec.learners import LinearSpec
from app.spec.node import Node
from app.spec.nodes import StackingSpec


class Stacking(OneStepLearner[StackingSpec]):
    def fit(self) -> Plan:
        spec, sample, context = self.spec, self.sample, self.context
        splits = folds(sample, spec.cv, context.rng())
        if not splits:
            raise InvalidInputError(
                "too_few_rows",
                f"A stack was left {len(sample)} rows, which cannot be split into "
                "folds that keep each group whole and each time in order. Use more "
                "data, or less nesting.",
            )
        fit_member = partial(
            _fit_member, self.fit_member, sample, splits, _may_use_bags(spec, sample)
        )
        members = context.part(0, 0.9).distribute(
            fit_member, spec.estimators, divides=lambda _: True
        )
        return stack(self.fit_member, spec, members, sample, context)


def stack(
    fit: Fit,
    spec: StackingSpec,
    members: Sequence[OutOfFold],
    sample: Sample,
    context: Context,
) -> Stack:
    """Fit the meta-model on the rows that every member has scored."""
    assert sample.table.exposure is None, "the members must predict rates"
    positions = reduce(
        partial(np.intersect1d, assume_unique=True), (m.positions for m in members)
    )
    outputs = [m.outputs[np.searchsorted(m.positions, positions)] for m in members]
    passthrough = sample.features if spec.passthrough else sample.features[:0]
    meta = _meta_sample(sample.at(positions), outputs, passthrough, context.part(1))
    final = fit(spec.final_estimator, meta, context.part(2, 0.1))
    plans = tuple(member.plan for member in members)
    return Stack(
        plans, passthrough, meta.table.batch.binning, final, _takes_logs(sample)
    )


def _takes_logs(sample: Sample) -> bool:
    """Under a log link, a linear meta-model can then pass a member's outputs on."""
    return sample.table.objective.tweedie_power is not None


def _may_use_bags(spec: StackingSpec, sample: Sample) -> bool:
    """Whether out-of-bag predictions may stand in for out-of-fold ones.

    A row's own label is the one thing that its out-of-bag members lack, so their
    output leans away from it. A flexible meta-model learns to read that.
    """
    final = spec.final_estimator
    plain = isinstance(final, LinearSpec) and final.degree == 1 and not spec.passthrough
    return plain and sample.table.rows_are_independent


def _fit_member(
    fit: Fit,
    sample: Sample,
    splits: list[Split],
    may_use_bags: bool,
    spec: Node,
    context: Context,
) -> OutOfFold:
    bagging = as_bagging(spec)
    enough = enough_out_of_bag(spec, len(sample))
    has_text = bool(sample.table.batch.documents)
    is_sound = may_use_bags and not shares_learnt_features(spec, has_text)
    if bagging and (enough or bagging.folds) and is_sound:
        return fit_out_of_bag(fit, bagging, sample, np.arange(len(sample)), context)
    return out_of_fold(fit, spec, sample, splits, context)


def _meta_sample(
    sample: Sample, outputs: list[Floats2D], passthrough: Ints, context: Context
) -> Sample:
    features, table = (
        stacked_features(outputs, sample.batch(), passthrough, _takes_logs(sample)),
        sample.table,
    )
    stacked = features.shape[1] - len(passthrough)
    levels = np.append([NUMERIC] * stacked, table.batch.binning.levels[passthrough])
    documents = passed_on(table.batch.documents, passthrough, stacked)

    def renumbered(passed: tuple[int, ...]) -> tuple[int, ...]:
        return tuple((stacked + np.flatnonzero(np.isin(passthrough, passed))).tolist())

    return sample.with_batch(
        binned(features, levels, context, documents),
        fixed_levels=renumbered(table.fixed_levels),
        days_of_year=renumbered(table.days_of_year),
        is_transformed=False,
        first_rare_levels=None,
    )
