"""What a model keeps of its training, for intervals, explanations and its report."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from app.ml.arrays import Bytes2D, Floats, Floats2D, Ints
from app.ml.data.batch import Batch, Binning
from app.ml.features.pipeline import FeaturePipeline
from app.ml.plan.node import Plan
from app.tabular.fields import Field
from app.tabular.rows.texts import Texts, key_of


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """A random sample of the rows that the model was fitted on."""

    values: Floats2D
    targets: Floats
    weights: Floats
    # After out-of-bag validation: for each member, a bit for each row that it drew.
    drawn: Bytes2D | None
    # With `drawn`: what stands in for the bag's pipeline when these rows are scored.
    leave_one_out: FeaturePipeline | None


@dataclass(frozen=True, eq=False)
class Distributions:
    """How each column was distributed, in a larger sample."""

    counts: NDArray[np.uint16]  # of each tree code, the columns end to end
    lows: Floats
    highs: Floats


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A random sample of the predictions that validation made."""

    targets: Floats
    outputs: Floats2D
    chosen: Ints | None  # the classes that the metrics took the outputs to mean
    weights: Floats | None  # None if they are all equal
    # If rows were left out of this sample: the report's charts of all rows, as JSON.
    charts: str | None


@dataclass(frozen=True, eq=False)
class StagedErrors:
    """The errors of an ensemble's first so many members, and of each alone."""

    sizes: Ints
    by_size: Floats2D  # a column for each metric
    by_member: Floats


@dataclass(frozen=True, eq=False)
class ErrorScale:
    """Predicts how large a row's error will be, up to a factor."""

    binning: Binning  # of the model's outputs, then its features
    plan: Plan
    floor: float
    # Under a log link, errors are known to grow as this power of the prediction.
    exponent: float = 0.0

    def predict(self, outputs: Floats2D, features: Floats2D) -> Floats:
        sizes = self.plan.predict(self.batch(outputs, features))[:, 0] + self.floor
        return sizes * outputs[:, 0] ** self.exponent if self.exponent else sizes

    def batch(self, outputs: Floats2D, features: Floats2D) -> Batch:
        return Batch(np.hstack([outputs, features]), self.binning)


@dataclass(frozen=True, eq=False)
class Tails:
    """Held-out rows' signed scores, from which each end of an interval is found."""

    scores: Floats  # the target less the prediction, over the error scale
    is_in_time_order: bool
    # Only for a target that is often 0, and never less:
    zero_plan: Plan | None = None  # the chance of a 0, from the error scale's batch
    zero_chances: Floats | None = None
    predictions: Floats | None = None


@dataclass(frozen=True, eq=False)
class Conformal:
    """The nonconformity scores of held-out rows, ascending.

    A score is an error divided by `error_scale`, or 1 - the true class's probability.
    """

    scores: Floats
    error_scale: ErrorScale | None
    tails: Tails | None = None  # without these, intervals are symmetric


@dataclass(frozen=True, eq=False)
class TrainingDiagnostics:
    """This holds training rows, so it is left out of whatever is downloaded."""

    target: Field
    background: Floats2D  # typical rows, which explanations start from
    rows: TrainingRows
    distributions: Distributions
    held_out: HeldOut | None
    conformal: Conformal | None
    fold_errors: StagedErrors | None
    search: str | None  # a search's record, as JSON
    row_texts: tuple[str, ...] = ()  # those of `background` and `rows`

    @cached_property
    def texts(self) -> Texts:
        return {key_of(text): text for text in self.row_texts}
