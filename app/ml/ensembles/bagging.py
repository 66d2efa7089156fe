"""Bagging, of which random forests and extra trees are special cases."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from app.ml.arrays import Floats2D, Ints
from app.ml.context import Context
from app.ml.data.draws import draw
from app.ml.data.sample import Sample
from app.ml.ensembles.combining import combine
from app.ml.ensembles.dividing import divides
from app.ml.fitting import fit, fitter
from app.ml.kernels.combining import weighted_median
from app.ml.plan.combining import one_hot_votes
from app.ml.plan.forest import Forest
from app.ml.plan.node import Plan
from app.ml.validation.splits import shared_fold
from app.spec.bags import as_bagging
from app.spec.learners import GrowsForest, TreeSpec
from app.spec.nodes import BaggingSpec
from app.spec.values import count_of

# The probability that bagged trees spread evenly over the classes. A hundred votes
# cannot show that a class is impossible, and without this the log loss, above all the
# out-of-bag one with its fewer votes, would be ruled by a few rows scored at zero.
_SMOOTHING = 1e-3
_ROWS_PER_TASK = 32_768


@fitter.register
def fit_bagging(
    spec: BaggingSpec | GrowsForest, sample: Sample, context: Context
) -> Plan:
    return fit_bag(as_bagging(spec), sample, context).plan()


@dataclass(frozen=True)
class Bag:
    """Fitted members, with the rows that each one drew."""

    spec: BaggingSpec
    sample: Sample
    members: list[Plan]
    drawn: list[NDArray[np.uint8]]  # a bit for each of the sample's rows

    @property
    def smoothing(self) -> float:
        spec = self.spec
        of_trees = isinstance(spec.estimator, TreeSpec) and len(self.members) > 1
        applies = of_trees and spec.voting == "soft" and self.sample.table.classes
        return _SMOOTHING if applies else 0.0

    def smoothed(self, means: Floats2D) -> Floats2D:
        classes: int = means.shape[1]
        return means * (1 - self.smoothing) + self.smoothing / classes

    def plan(self) -> Plan:
        classes, hard = self.sample.table.classes, self.spec.voting == "hard"
        plan = combine(self.members, np.ones(len(self.members)), hard, classes)
        if self.smoothing and isinstance(plan, Forest):
            weights, bias = (
                plan.weights * (1 - self.smoothing),
                self.smoothing / classes,
            )
            return replace(plan, weights=weights, bias=plan.bias + bias)
        return plan

    def out_of_bag(self, positions: Ints, context: Context) -> Floats2D:
        """Each row's outputs from the members that never drew it; NaN if all did."""
        tasks = context.threads * -(
            -len(positions) // _ROWS_PER_TASK // context.threads
        )
        blocks = np.array_split(positions, min(tasks, len(positions)))
        return np.concatenate(context.map(self._out_of_bag, blocks))

    def _out_of_bag(self, positions: Ints, context: Context) -> Floats2D:
        table, hard = self.sample.table, self.spec.voting == "hard"
        batch = table.batch.take(self.sample.rows[positions])
        by_median = hard and not table.classes
        width = len(self.members) if by_median else table.outputs
        total = np.full((len(positions), width), np.nan if by_median else 0.0)
        voters = np.zeros((len(positions), 1))
        byte, bit = positions >> 3, (128 >> (positions & 7)).astype(np.uint8)
        for i, (member, drawn) in enumerate(zip(self.members, self.drawn, strict=True)):
            unseen = np.flatnonzero(drawn[byte] & bit == 0)
            outputs = member.predict(batch.take(unseen))
            if by_median:
                total[unseen, i] = outputs[:, 0]
            else:
                total[unseen] += one_hot_votes(outputs) if hard else outputs
            voters[unseen] += 1
            context.advance(1 / len(self.members))
        if by_median:
            return weighted_median(total, np.ones(width))
        return self.smoothed(total / np.where(voters > 0, voters, np.nan))


def fit_bag(spec: BaggingSpec, sample: Sample, context: Context) -> Bag:
    fitted = context.distribute(
        partial(fit_member, spec, sample),
        range(spec.n_estimators),
        divides=lambda _: divides(spec.estimator),
    )
    members, drawn = zip(*fitted, strict=True)
    return Bag(spec, sample, list(members), list(drawn))


def fit_member(
    spec: BaggingSpec, sample: Sample, number: int, context: Context
) -> tuple[Plan, NDArray[np.uint8]]:
    own, seen, context = draw_member(spec, sample, number, context)
    drawn = np.zeros(len(sample), bool)
    drawn[seen] = True
    return fit(spec.estimator, own, context), np.packbits(drawn)


def draw_member(
    spec: BaggingSpec, sample: Sample, number: int, context: Context
) -> tuple[Sample, Ints, Context]:
    """A member's sample, the positions that it may not score, and its context."""
    fold = None
    if spec.folds:
        # By the job's seed and not by its path, so that a bag that `auto` has fitted
        # is the same wherever it stands in the resolved spec.
        context = context.seeded(sample.table.seed).part(number, 1.0)
        fold = shared_fold(sample, spec.folds, number).train
        sample = sample.at(fold)
    rows, features = len(sample), len(sample.features)
    positions, counts, chosen = draws_of(spec, rows, features, context.rng())
    own = replace(sample.drawn(positions, counts), features=sample.features[chosen])
    return own, positions if fold is None else fold, context.part(0, 1.0)


def draws_of(
    spec: BaggingSpec, rows: int, features: int, rng: np.random.Generator
) -> tuple[Ints, Ints, Ints]:
    """One member's rows, how often it drew each, and its features."""
    drawn = draw(rows, count_of(spec.max_samples, rows), spec.bootstrap, rng)
    wanted = count_of(spec.max_features, features)
    return *drawn, draw(features, wanted, spec.bootstrap_features, rng)[0]
