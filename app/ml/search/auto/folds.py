"""The folds on which all of `auto`'s candidates are fitted and scored."""

from dataclasses import dataclass, field

import numpy as np

from app.errors import InvalidInputError
from app.ml.arrays import Floats2D, Ints
from app.ml.context import Context
from app.ml.data.sample import Sample
from app.ml.data.splits import Split, at_most, holdout, shared_fold
from app.ml.ensembles.bagging import draw_member
from app.ml.metrics.scored import Scored
from app.ml.recipe.summary import ValidationUsed
from app.ml.validation.methods import most_scored_rows, splits_for
from app.spec.nodes import AnyNode, BaggingSpec

_INNER_SHARE = 0.2


@dataclass(frozen=True)
class SearchFolds:
    """With a `count`, the folds' fits are the model itself: a bag over folds.

    Otherwise the chosen members are fitted again on all rows.
    """

    sample: Sample
    tests: list[Ints]
    count: int | None  # into how many folds a bag divides the rows
    trains: list[Ints]  # empty with a `count`
    row_share: float = 1.0  # of its training rows, which each fit draws
    is_nested: bool = False  # whether each split lies in the next one's training rows
    # By their rows. Candidates that get the very same sample share its fitted features.
    samples: dict[bytes, Sample] = field(default_factory=dict)

    @classmethod
    def of_bags(
        cls, sample: Sample, folds: int, fits: int, rng: np.random.Generator
    ) -> SearchFolds:
        tests = [shared_fold(sample, folds, number).test for number in range(fits)]
        if not all(map(len, tests)):  # There are too few rows or groups for them all.
            tests = [test for test in tests[:folds] if len(test)]
        return cls(sample, _capped(tests, sample, rng), folds, [])

    @classmethod
    def of_refits(
        cls, sample: Sample, validation: ValidationUsed, rng: np.random.Generator
    ) -> SearchFolds:
        if validation.method == "kfold":  # One more, which only the others need.
            more = validation.model_copy(update={"folds": validation.folds + 1})
            splits = splits_for(sample, more, rng)
        elif (splits := splits_for(sample, validation, rng)) and (
            inner := holdout(sample.at(splits[0].train), _INNER_SHARE, rng)
        ):
            rows = splits[0].train
            splits.insert(0, Split(rows[inner.train], rows[inner.test]))
        tests = _capped([split.test for split in splits], sample, rng)
        trains = [split.train for split in splits]
        return cls(sample, tests, None, trains, is_nested=True)

    @classmethod
    def of_groups(
        cls, sample: Sample, validation: ValidationUsed, rng: np.random.Generator
    ) -> SearchFolds:
        """For groups that are also a feature: in a bag, each is new to one member."""
        splits = splits_for(
            sample, validation.model_copy(update={"method": "kfold"}), rng
        )
        tests = _capped([split.test for split in splits], sample, rng)
        return cls(sample, tests, None, [split.train for split in splits])

    @property
    def training_rows(self) -> int:
        """About how many each fit gets."""
        return max(
            int(len(self.sample) * (1 - 1 / (self.count or 5)) * self.row_share), 2
        )

    @property
    def first_shuffle(self) -> int:
        """How many folds come before any that hold the same rows again."""
        return min(self.count or len(self.tests), len(self.tests))

    @property
    def kept_fits(self) -> int:
        """How many fits of a chosen candidate the model holds."""
        return len(self.tests) if self.count else 1

    def selection_folds(self, fold: int) -> list[int]:
        """The folds that choose the steps and weights with which this one is scored."""
        if fold >= self.first_shuffle:  # Its rows are scored in the first.
            return []
        others = range(fold if self.is_nested else self.first_shuffle)
        return [other for other in others if other != fold]

    def member(self, spec: AnyNode) -> AnyNode:
        """A candidate as it stands in the resolved spec."""
        return self.bag(spec) if self.count or self.row_share < 1 else spec

    def bag(self, spec: AnyNode) -> BaggingSpec:
        return BaggingSpec(
            type="bagging",
            estimator=spec,
            n_estimators=len(self.tests) if self.count else 1,
            max_samples=self.row_share,
            bootstrap=False,
            folds=self.count,
        )

    def training(
        self, spec: AnyNode, fold: int, context: Context
    ) -> tuple[Sample, Context]:
        rows = self.sample if self.count else self.sample.at(self.trains[fold])
        own, _, context = draw_member(self.bag(spec), rows, fold, context)
        if self.count or self.row_share == 1:  # Otherwise no draw comes twice.
            own = self.samples.setdefault(own.rows.tobytes(), own)
        return own, context

    def scored(self, positions: Ints, outputs: Floats2D) -> Scored:
        return self.sample.at(positions).scored(outputs)


def _capped(tests: list[Ints], sample: Sample, rng: np.random.Generator) -> list[Ints]:
    if len(tests) < 2:
        raise InvalidInputError(
            "too_few_rows",
            "There are too few rows, groups or times to compare models on. Name an "
            "ensemble in 'spec', such as a random forest.",
            ("spec",),
        )
    # Every candidate's outputs are kept, so these are fewer than one model is given.
    most = min(most_scored_rows(sample), 1_000_000 // sample.table.outputs)
    return [at_most(max(most // len(tests), 1), test, rng) for test in tests]
