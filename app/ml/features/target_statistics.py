"""A level's mean target and its number of rows, for categories and their crosses.

A training row's statistics come from other folds: from other groups, and from earlier
times. So they are as uncertain as a new row's, and never hold its own target.
"""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from app.ml.arrays import Ints
from app.ml.data.batch import NUMERIC
from app.ml.data.sample import Sample
from app.ml.features.base import FeatureRequest, FittedTransform
from app.ml.features.crosses import choose_crosses
from app.ml.features.dropout import rows_to_hide
from app.ml.features.keyed_tables import Grouping, KeyedTables, packed
from app.ml.features.level_statistics import LevelStatistics
from app.ml.features.screening import usable_features
from app.ml.features.target_columns import target_columns

_MOST_CLASSES = 4
# A learner finds the means of fewer levels by itself.
_FEWEST_LEVELS = 10
_MOST_ROWS_OF_SMALL_LEVEL = 100
_FEWEST_ROWS_OF_A_NUMBER = 10


@dataclass(frozen=True, eq=False)
class TargetStatistics(KeyedTables):
    """Appends, for each table, the mean of each target column and the log count."""

    name = "target_statistics"
    # Finer bins would tell a level's folds apart, and so give their targets away.
    most_bins = 16

    @classmethod
    def options_of(cls, request: FeatureRequest) -> Hashable:
        return request.derived.target_statistics, request.derived.crosses

    @classmethod
    def fit(cls, sample: Sample, request: FeatureRequest) -> FittedTransform | None:
        asked = request.derived
        if not asked.target_statistics and not asked.crosses:
            return None
        discrete, levels = discrete_features(sample), sample.table.batch.binning.levels
        singles = discrete[
            (levels[discrete] >= _FEWEST_LEVELS) & asked.target_statistics
        ]
        keys: list[tuple[int, ...]] = [(j,) for j in singles.tolist()]
        keys += choose_crosses(sample, discrete, asked.crosses)
        if not keys:
            return None
        values = sample.batch().values
        statistics = LevelStatistics.of(sample, target_columns(sample, _MOST_CLASSES))
        tables, out_of_fold = zip(
            *(statistics.table(Grouping.of(values, each)) for each in keys), strict=True
        )
        hidden = rows_to_hide(sample, values)
        for table, entries in zip(tables, out_of_fold, strict=True):
            entries[hidden(table.grouping.features)] = 0
            # A count far below any in training would throw a linear model.
            table.default[-1] = entries[:, -1].min()
        transform = cls(*packed(tables), values.shape[1])
        # Within a small level, the out-of-fold mean moves against a row's own target.
        # A learner that also had a weight for each level would learn to read that.
        is_small = levels[singles] * _MOST_ROWS_OF_SMALL_LEVEL > len(sample)
        return FittedTransform.appending(
            transform, np.hstack([values, *out_of_fold]), {"values": singles[is_small]}
        )


def discrete_features(sample: Sample) -> Ints:
    """Categories, and whole numbers that repeat, such as hours and unmarked codes."""
    features, batch = usable_features(sample), sample.table.batch
    some = batch.take(sample.rows[:: len(sample) // 1000 + 1]).values[:, features]
    is_whole = ((some == np.floor(some)) | np.isnan(some)).all(axis=0)
    repeats = batch.binning.bins[features] * _FEWEST_ROWS_OF_A_NUMBER <= len(sample)
    levels = batch.binning.levels[features]
    return features[np.where(levels == NUMERIC, is_whole & repeats, levels > 1)]
