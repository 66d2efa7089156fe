"""The rows that a fit learns from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from app.ml.arrays import Codes, Floats, Ints
from app.ml.data.batch import NUMERIC, Batch
from app.ml.kernels.tree_layout import WIDEST_BY_ROW
from app.ml.kernels.vectors import LANES
from app.ml.recipe.options import Metric


@dataclass(frozen=True, eq=False)
class Table:
    """Encoded training data, shared by every fit in a job."""

    batch: Batch
    targets: Floats  # numbers, or each class's index
    classes: int  # 0 for regression
    metric: Metric
    positive: int | None = None
    groups: Ints | None = None
    times: Floats | None = None
    seed: int = 0  # the job's, for the folds that members must agree on

    @property
    def outputs(self) -> int:
        return max(self.classes, 1)

    @property
    def rows_are_independent(self) -> bool:
        return self.groups is None and self.times is None

    @cached_property
    def tree_codes(self) -> tuple[Codes, int, int]:
        """The codes laid out for the grower, and the strides of rows and features."""
        rows, features = self.batch.codes.shape
        if features <= WIDEST_BY_ROW:
            # The last row's vectors reach past its end.
            return np.pad(self.batch.codes.ravel(), (0, LANES)), features, 1
        return self.batch.codes.ravel(order="F"), 1, rows


@dataclass(frozen=True, eq=False)
class Sample:
    """Some of a table's rows and features.

    No row appears twice: one that was drawn twice has twice the weight. So folds made
    at any depth never have a row on both sides.
    """

    table: Table
    rows: Ints  # ascending
    weights: Floats  # positive
    features: Ints

    @classmethod
    def whole(cls, table: Table, weights: Floats) -> Sample:
        features = np.arange(len(table.batch.space.levels))
        return cls(table, np.arange(len(weights)), weights, features)

    def __len__(self) -> int:
        return len(self.rows)

    def at(self, positions: Ints) -> Sample:
        return replace(self, rows=self.rows[positions], weights=self.weights[positions])

    def drawn(self, positions: Ints, counts: Ints) -> Sample:
        if len(positions) == len(self) == counts.sum():
            return self
        weights = self.weights[positions] * counts
        return replace(self, rows=self.rows[positions], weights=weights)

    def batch(self) -> Batch:
        whole = self.table.batch
        return whole if len(self) == whole.size else whole.take(self.rows)

    @cached_property
    def targets(self) -> Floats:
        return self.table.targets[self.rows]

    @cached_property
    def labels(self) -> Ints:
        return self.targets.astype(np.int64)

    @cached_property
    def times(self) -> Floats:
        assert self.table.times is not None
        return self.table.times[self.rows]

    @property
    def is_categorical(self) -> NDArray[np.bool_]:
        return np.not_equal(self.table.batch.space.levels[self.features], NUMERIC)
