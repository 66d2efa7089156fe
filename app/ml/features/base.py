"""The interface of a feature transform. Subclass one, and list it in `registry`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from app.ml.arrays import Floats2D, Ints
from app.ml.data.sample import Sample
from app.ml.features.unseen_levels import Imputer
from app.ml.onnx_graph import Name, OnnxGraph
from app.spec.node import Inputs
from app.tabular.fields import Field


class Transform(ABC):
    """A frozen dataclass of plain arrays, stored in models by its `name` and fields.

    It may append features, and recode categorical ones in place. So the first
    features always stand for the table's columns, in order.
    """

    name: ClassVar[str]

    @property
    @abstractmethod
    def outputs(self) -> Ints:
        """The features that it recodes or appends."""

    @abstractmethod
    def transform(self, values: Floats2D) -> Floats2D:
        """A new array of shape (rows, features), with any appended features last."""

    @abstractmethod
    def transform_onnx(self, graph: OnnxGraph, values: Name) -> Name: ...


@dataclass(frozen=True, eq=False)
class FittedTransform:
    """A transform, and what only training needs to know of it."""

    transform: Transform
    levels: Ints  # for each of its outputs: the number of levels, or NUMERIC
    first_rare_levels: Ints | None = None  # for each of its outputs; see `Table`
    imputer: Imputer | None = None  # for the NaN that it gives to unseen levels
    # What a training row would get from a fit without that row, if that differs.
    leave_one_out: Transform | None = None
    # What to train on instead of `transform`'s result, such as out-of-fold statistics.
    training_values: Floats2D | None = None


class ColumnTransform(Transform):
    """Fitted once for a job, so its result for a row must not depend on other rows."""

    @classmethod
    @abstractmethod
    def fit(cls, fields: Sequence[Field], values: Floats2D) -> FittedTransform | None:
        """None if it has nothing to do."""


class PerFitTransform(Transform):
    """Fitted by every learner on its own training rows, inside every split."""

    # If False, the trees of one ensemble share a fit, and `leave_one_out` scores them.
    learns_from_targets: ClassVar[bool]

    @classmethod
    @abstractmethod
    def fit(cls, sample: Sample, inputs: Inputs) -> FittedTransform | None:
        """None if it has nothing to do."""
