"""The interface of a feature transform. Subclass one, and list it in `registry`."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from app.ml.arrays import Floats2D, Ints
from app.ml.data.batch import NUMERIC
from app.ml.data.documents import DocumentsByFeature
from app.ml.data.sample import Sample
from app.ml.features.unseen_levels import Imputer
from app.ml.onnx_graph import Name, OnnxDocumentsByFeature, OnnxGraph
from app.spec.derived_features import DerivedFeatures
from app.spec.node import Inputs
from app.tabular.fields import Field


def content_digest(value: object) -> bytes:
    """A hash of arrays and plain values, in any nest of dataclasses and tuples."""
    if is_dataclass(value):
        value = (type(value).__name__, *(getattr(value, f.name) for f in fields(value)))
    if isinstance(value, tuple):
        content = b"".join(map(content_digest, value))
    elif isinstance(value, np.ndarray):
        content = repr(value.shape).encode() + value.tobytes()
    else:
        content = repr(value).encode()
    return hashlib.sha256(content).digest()


class Transform(ABC):
    """A frozen dataclass of plain arrays, stored in models by its `name` and fields.

    It may append features, and recode categorical ones in place. So the first
    features always stand for the table's columns, in order.
    """

    name: ClassVar[str]
    most_bins: ClassVar[int | None] = None  # in which trees see the numbers it appends

    @cached_property
    def digest(self) -> bytes:
        """Equal for equal transforms, such as those that were fitted on one fold."""
        return content_digest(self)

    @property
    @abstractmethod
    def outputs(self) -> Ints:
        """The features that it recodes or appends."""

    @abstractmethod
    def transform(self, values: Floats2D, documents: DocumentsByFeature) -> Floats2D:
        """A new array of shape (rows, features), with any appended features last."""

    @abstractmethod
    def transform_onnx(
        self, graph: OnnxGraph, values: Name, documents: OnnxDocumentsByFeature
    ) -> Name: ...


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
    # The features that a learner with these inputs is no longer to read.
    dropped: Mapping[Inputs, Ints] = field(default_factory=dict)

    @classmethod
    def appending(
        cls,
        transform: Transform,
        training_values: Floats2D | None = None,
        dropped: Mapping[Inputs, Ints] | None = None,
    ) -> FittedTransform:
        """For a transform that appends numbers, and changes nothing else."""
        levels = np.full(len(transform.outputs), NUMERIC)
        return cls(
            transform, levels, training_values=training_values, dropped=dropped or {}
        )


class FeatureRequest(NamedTuple):
    """What a learner asks of the per-fit transforms."""

    inputs: Inputs
    derived: DerivedFeatures


class ColumnTransform(Transform):
    """Fitted once for a job, so its result for a row must not depend on other rows."""

    @classmethod
    @abstractmethod
    def fit(cls, fields: Sequence[Field], values: Floats2D) -> FittedTransform | None:
        """None if it has nothing to do."""


class PerFitTransform(Transform):
    """Fitted by every learner on its own training rows, inside every split.

    It either appends numbers or recodes categories. The trees of one ensemble share a
    fit, so one that learns from targets must rule out `oob`; see `spec.bags`.
    """

    @classmethod
    def options_of(cls, request: FeatureRequest) -> Hashable:
        """What `fit` reads of the request. Learners that agree on it share a fit."""
        return request

    @classmethod
    @abstractmethod
    def fit(cls, sample: Sample, request: FeatureRequest) -> FittedTransform | None:
        """None if it has nothing to do."""
