"""The rows that a fit learns from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from app.ml.arrays import Bools, Codes, Floats, Floats2D, Ints
from app.ml.data.batch import NUMERIC, Batch
from app.ml.kernels.tree_layout import WIDEST_BY_ROW
from app.ml.kernels.vectors import LANES
from app.ml.metrics.base import Metric
from app.ml.metrics.scored import Scored, output_count
from app.ml.objectives.base import Objective
from app.ml.objectives.registry import default_objective
from app.ml.scaling import typical_unit
from app.ml.task import Task


class TrendForm(NamedTuple):
    feature: int  # the clock
    is_factor: bool  # whether it multiplies the targets, or adds to them
    is_adjusted: bool = False  # whether its slope is net of the other features' effects


@dataclass(frozen=True, eq=False)
class Table:
    """Training data that many fits share. Each takes a `Sample` of it."""

    batch: Batch
    targets: Floats  # numbers, or each class's index
    classes: int  # 0 for regression
    metric: Metric
    positive: int | None = None
    groups: Ints | None = None
    times: Floats | None = None
    seed: int = 0  # the job's, for the folds that members must agree on
    # Categorical features whose levels do not come from the data, such as months.
    fixed_levels: tuple[int, ...] = ()
    days_of_year: tuple[int, ...] = ()  # the features that are that part of a date
    is_transformed: bool = False  # whether the per-fit transforms made these features
    # By feature, once levels are ordered by count: the first rare one, or 0 if all are.
    first_rare_levels: Ints | None = None
    trend: TrendForm | None = None  # what every fit is to remove from the targets
    # Features with which the raw score may only rise (1) or only fall (-1).
    monotone: Mapping[int, int] = field(default_factory=dict)
    chosen_objective: Objective | None = None  # None is the task's default
    # The column of `batch` that multiplies every fit's outputs. No sample lists it.
    exposure: int | None = None

    @property
    def outputs(self) -> int:
        return output_count(self.classes, self.objective.quantiles)

    @property
    def objective(self) -> Objective:
        task: Task = "classification" if self.classes else "regression"
        return self.chosen_objective or default_objective(task)

    @property
    def has_default_objective(self) -> bool:
        return self.objective.name == default_objective(self.objective.task).name

    def scored(self, rows: Ints, outputs: Floats2D, weights: Floats) -> Scored:
        """Outputs for these rows, beside their targets."""
        return Scored(
            self.targets[rows],
            outputs,
            weights,
            self.positive,
            tweedie_power=self.objective.tweedie_power,
            quantiles=self.objective.quantiles,
        )

    @property
    def rows_are_independent(self) -> bool:
        return self.groups is None and self.times is None

    @property
    def monotone_signs(self) -> Ints:
        signs = np.zeros(len(self.batch.binning.levels), np.int64)
        signs[list(self.monotone)] = list(self.monotone.values())
        return signs

    @cached_property
    def nominal(self) -> Ints:
        """The categorical features whose levels come from the data."""
        is_nominal = self.batch.binning.levels != NUMERIC
        is_nominal[list(self.fixed_levels)] = False
        return np.flatnonzero(is_nominal)

    @cached_property
    def tree_codes(self) -> tuple[Codes, int, int]:
        """The codes laid out for the grower, and the strides of rows and features."""
        rows, features = self.batch.codes.shape
        if features <= WIDEST_BY_ROW:
            # The last row's vectors reach past its end.
            return np.pad(self.batch.codes.ravel(), (0, LANES)), features, 1
        return self.batch.codes.ravel(order="F"), 1, rows

    @cached_property
    def tree_targets(self) -> tuple[Floats, float]:
        """The targets in a unit in which the grower can square them, and that unit."""
        if self.classes:
            return self.targets, 1.0
        unit = typical_unit(self.targets)
        return self.targets / unit, unit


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
        features = table.batch.binning.features
        if table.exposure is not None:
            features = np.delete(features, table.exposure)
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

    def with_batch(self, batch: Batch, **changes: Any) -> Sample:
        """These rows as a table of their own, whose features are `batch`."""
        table = self.table
        if len(self) < len(table.targets):
            changes = {
                name: getattr(table, name)[self.rows]
                for name in ("targets", "groups", "times")
                if getattr(table, name) is not None
            } | changes
        return Sample.whole(replace(table, batch=batch, **changes), self.weights)

    def retargeted(self, table: Table, weights: Floats | None = None) -> Sample:
        """These rows, for a learner that another one wraps around all of its steps.

        Every fit of this sample is wrapped alike, so they still share fitted features.
        """
        inner = replace(
            self, table=table, weights=self.weights if weights is None else weights
        )
        vars(inner)["fitted_features"] = self.fitted_features
        return inner

    def scored(self, outputs: Floats2D) -> Scored:
        """Outputs for these rows, beside their targets."""
        return self.table.scored(self.rows, outputs, self.weights)

    @cached_property
    def fitted_features(self) -> dict[Any, Any]:
        """The cache of `features.fitting`, for learners that get this very sample."""
        return {}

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
    def is_categorical(self) -> Bools:
        return np.not_equal(self.table.batch.binning.levels[self.features], NUMERIC)
