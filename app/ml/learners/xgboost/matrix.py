"""A sample's features as XGBoost is shown them.

It trains on the codes that our own trees use. It would bin the values anyway, and
this way it loses nothing to float32, and one encoding of a row serves every tree.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from app.ml.arrays import Bools, Floats, Ints, Ints2D, Singles2D
from app.ml.data.batch import Batch
from app.ml.data.binning import BINS
from app.ml.data.sample import Sample
from app.ml.kernels.binning import first_rows
from app.ml.kernels.tree_layout import MISSING_CODE

# A level counts as if it had this many more rows at the mean, so rare ones stay near.
_PRIOR_ROWS = 10
LONG_SAMPLE, _REFERENCE_ROWS = 100_000, 20_000


@dataclass(frozen=True)
class XGBoostMatrix:
    sample: Sample
    is_set: Bools  # the categories whose levels a split may choose freely
    most_bins: int  # enough to keep every code apart, except in large categories
    first_rows: Ints2D  # by the table's feature and code; -1 for a code never met
    # By place: categories that are shown as a number, with the code behind each value.
    orders: dict[int, Ints] = field(default_factory=dict)

    @classmethod
    def of(cls, sample: Sample, is_set: Bools) -> Self:
        binning = sample.table.batch.binning
        bins = binning.bins[sample.features]
        bins = np.where(sample.is_categorical & ~is_set, np.minimum(bins, BINS), bins)
        firsts = first_rows(sample.batch().codes, int(binning.bins.max()))
        return cls(sample, is_set, int(bins.max()), firsts)

    def ordered_by(self, targets: Floats) -> Self:
        """With each set shown as a number: its level's rank by smoothed mean target."""
        sample, orders = self.sample, {}
        codes, bins = sample.batch().codes, sample.table.batch.binning.bins
        excess = sample.weights * (
            targets - np.average(targets, weights=sample.weights)
        )
        for place in np.flatnonzero(self.is_set).tolist():
            feature = sample.features[place]
            column = codes[:, feature].astype(np.intp)
            totals = np.bincount(column, excess, bins[feature])
            weights = np.bincount(column, sample.weights, bins[feature])
            orders[place] = np.argsort(totals / (weights + _PRIOR_ROWS), kind="stable")
        return replace(self, is_set=np.zeros_like(self.is_set), orders=orders)

    def rows(self, batch: Batch) -> Singles2D:
        """Code 0 is NaN in a number, and in a set a level like any other.

        In a category that is split by count it comes last, as the rarest level. NaN
        would make XGBoost store the matrix as a sparse one, and take a third longer.
        """
        codes, features = batch.codes, self.sample.features
        if len(features) < codes.shape[1]:
            codes = codes.take(features, axis=1)
        matrix = codes.astype(np.float32)
        if codes.min() == MISSING_CODE:
            bins = batch.binning.bins[features]
            filling = np.where(self.sample.is_categorical, bins, np.nan)
            missing = (codes == MISSING_CODE) & ~self.is_set
            np.copyto(matrix, filling.astype(np.float32), where=missing)
        for place, order in self.orders.items():
            matrix[:, place] = order.argsort().astype(np.float32).take(codes[:, place])
        return matrix

    def reference_rows(self) -> Singles2D | None:
        """For a long sample: far fewer of its rows, with all its codes among them.

        XGBoost finds the same bins in these as in the whole, and much sooner.
        """
        sample = self.sample
        if len(sample) < LONG_SAMPLE:
            return None
        step = max(len(sample) // _REFERENCE_ROWS, 1)
        some = np.union1d(np.arange(0, len(sample), step), self.first_rows)
        return self.rows(sample.at(some[some >= 0]).batch())
