"""Bagging, of which random forests and extra trees are special cases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.ml.arrays import Floats2D, Ints
from app.ml.context import Context
from app.ml.data.draws import draw
from app.ml.data.sample import Sample
from app.ml.data.splits import shared_fold
from app.ml.ensembles.combining import combine, shared_features
from app.ml.features.fitting import FittedFeatures, fit_transforms
from app.ml.learners.base import Fit, Learner, Setup
from app.ml.learners.exposure import as_rates
from app.ml.plan.exposure import times_exposure, with_exposure
from app.ml.plan.forest import Forest
from app.ml.plan.node import Plan
from app.ml.plan.wrappers import with_pipeline
from app.ml.validation.out_of_bag import Aggregation, PartialVotes, never_drew
from app.ml.validation.out_of_fold import OutOfFold
from app.spec.bags import as_bagging
from app.spec.learners import GrowsForest
from app.spec.nodes import BaggingSpec
from app.spec.values import count_of

# The probability that bagged trees spread evenly over the classes. A hundred votes
# cannot show that a class is impossible, and without this the log loss, above all the
# out-of-bag one with its fewer votes, would be ruled by a few rows scored at zero.
_SMOOTHING = 1e-3
_ROWS_PER_TASK = 32_768

# A member's plan, and a bit for each of the bag's rows that it may not score.
type Member = tuple[Plan, NDArray[np.uint8]]


@dataclass(frozen=True)
class Bag:
    """Members, each fitted on its own draw from the same rows."""

    spec: BaggingSpec
    sample: Sample
    features: FittedFeatures  # of `sample`, by the transforms that all members share
    members: Sequence[Member] = ()

    @classmethod
    def empty(cls, spec: BaggingSpec, sample: Sample) -> Self:
        return cls(spec, sample, shared_features(spec.estimator, as_rates(sample)))

    @classmethod
    def of_plans(cls, spec: BaggingSpec, sample: Sample, plans: Sequence[Plan]) -> Self:
        """Of members that were fitted elsewhere, each with its own transforms."""
        members = [(plan, np.empty(0, np.uint8)) for plan in plans]
        return cls(spec, sample, fit_transforms(sample, None), members)

    def filled(self, fit: Fit, context: Context) -> Self:
        members = context.distribute(
            partial(fit_member, fit, self.spec, self.features.sample),
            range(self.spec.n_estimators),
            divides=lambda _: self.spec.estimator.has_parallel_members,
        )
        return replace(self, members=members)

    @property
    def aggregation(self) -> Aggregation:
        if self.spec.voting == "soft":
            return "mean"
        return "vote" if self.sample.table.classes else "median"

    @property
    def _exposure(self) -> int | None:
        """The exposure, if the members were fitted on rates and so leave it out."""
        has_rates = self.features.sample.table.exposure is None
        return self.sample.table.exposure if has_rates else None

    @property
    def smoothing(self) -> float:
        of_trees = self.spec.estimator.is_tree and len(self.members) > 1
        applies = of_trees and self.aggregation == "mean" and self.sample.table.classes
        return _SMOOTHING if applies else 0.0

    def smoothed(self, means: Floats2D) -> Floats2D:
        classes: int = means.shape[1]
        return means * (1 - self.smoothing) + self.smoothing / classes

    def plan(self) -> Plan:
        classes, hard = self.sample.table.classes, self.spec.voting == "hard"
        plans = [plan for plan, _ in self.members]
        plan = combine(plans, np.ones(len(plans)), hard, classes)
        if self.smoothing and isinstance(plan, Forest):
            weights = plan.weights * (1 - self.smoothing)
            bias = plan.bias + self.smoothing / classes
            plan = replace(plan, weights=weights, bias=bias)
        return with_exposure(
            with_pipeline(self.features.pipeline, plan), self._exposure
        )

    def out_of_bag(self, positions: Ints, context: Context) -> OutOfFold:
        """Score each position by the members that never drew it, if there are any."""
        rounds = -(-len(positions) // _ROWS_PER_TASK // context.threads)
        blocks = np.array_split(
            positions, min(rounds * context.threads, len(positions))
        )
        outputs = np.concatenate(context.map(self._out_of_bag, blocks))
        scored = ~np.isnan(outputs[:, 0])
        return OutOfFold(
            self.plan(),
            positions[scored],
            outputs[scored],
            drawn=[drawn for _, drawn in self.members],
            leave_one_out=self.features.leave_one_out,
        )

    def _out_of_bag(self, positions: Ints, context: Context) -> Floats2D:
        source = self.sample.at(positions).batch()
        imputed = self.features.leave_one_out.apply(source)
        batch, positions = imputed.batch, positions[imputed.origins]
        shape, sizes = (batch.size, self.sample.table.outputs), [len(self.members)]
        votes = PartialVotes(shape, sizes, self.aggregation)
        masks = never_drew((drawn for _, drawn in self.members), positions)
        for (plan, _), mask in zip(self.members, masks, strict=True):
            rows = np.flatnonzero(mask)
            votes.add(rows, plan.predict(batch.take(rows)))
            context.advance(1 / len(self.members))
        outputs = imputed.averaged(self.smoothed(votes.stages()[0]))
        return times_exposure(outputs, source, self._exposure)


class Bagging(Learner[BaggingSpec | GrowsForest]):
    """A step adds one member. `run` fits them all side by side instead."""

    def __init__(self, setup: Setup[BaggingSpec | GrowsForest]) -> None:
        super().__init__(setup)
        self._members: list[Member] = []
        self._bag = Bag.empty(as_bagging(self.spec), self.sample)
        if self.validation is not None:
            self._validation = self._bag.features.pipeline.apply(self.validation)
            shape = (self._validation.batch.size, self.sample.table.outputs)
            self._votes = PartialVotes(shape, [self.spec.steps], self._bag.aggregation)

    def step(self, context: Context) -> None:
        bag, number = self._bag, len(self._members)
        part = self.context.part(number)
        member = fit_member(
            self.fit_member, bag.spec, bag.features.sample, number, part
        )
        self._members.append(member)
        if self.validation is not None:
            self._votes.add(slice(None), member[0].predict(self._validation.batch))

    def _validation_outputs(self) -> Floats2D:
        bag = replace(self._bag, members=self._members)
        return self._validation.averaged(bag.smoothed(self._votes.stages()[0]))

    def _plan(self, steps: int) -> Plan:
        return replace(self._bag, members=self._members[:steps]).plan()

    def run(self, steps: int, share: float) -> Plan:
        return self._bag.filled(self.fit_member, self.context).plan()


def fit_out_of_bag(
    fit: Fit, spec: BaggingSpec, sample: Sample, positions: Ints, context: Context
) -> OutOfFold:
    bag = Bag.empty(spec, sample).filled(fit, context.part(0, 0.9))
    return bag.out_of_bag(positions, context.part(1, 0.1))


def fit_member(
    fit: Fit, spec: BaggingSpec, sample: Sample, number: int, context: Context
) -> Member:
    own, seen, context = draw_member(spec, sample, number, context)
    drawn = np.zeros(len(sample), bool)
    drawn[seen] = True
    return fit(spec.estimator.for_rows(len(sample)), own, context), np.packbits(drawn)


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
