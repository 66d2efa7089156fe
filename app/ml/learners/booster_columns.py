"""A sample's features as LightGBM and XGBoost are shown them.

Both train on the codes that our own trees use. They would bin the values anyway, and
this way they lose nothing to float32, and one encoding of a row serves every tree.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.ml.binning import BINS
from app.ml.kernels.compiling import Codes2D, Floats, Ints
from app.ml.kernels.layout import MISSING_CODE
from app.ml.sample import Sample
from app.spec.learners import Boosts

# A level counts as if it had this many more rows at the mean, so rare ones stay near.
_PRIOR_ROWS = 10
_TYPICAL_ROWS = 20_000


@dataclass(frozen=True)
class Columns:
    sample: Sample
    is_set: NDArray[np.bool_]  # the categories whose levels a split may choose freely
    most_bins: int  # enough to keep every code apart, except in large categories
    # By place: categories that are shown as a number, with the code behind each value.
    orders: dict[int, Ints] = field(default_factory=dict)

    @classmethod
    def of(cls, spec: Boosts, sample: Sample) -> Self:
        space = sample.table.batch.space
        levels, bins = space.levels[sample.features], space.bins[sample.features]
        few = spec.max_set_levels is None or levels <= spec.max_set_levels
        is_set = np.logical_and(sample.is_categorical, few)
        bins = np.where(sample.is_categorical & ~is_set, np.minimum(bins, BINS), bins)
        return cls(sample, is_set, int(bins.max()))

    def ordered_by(self, targets: Floats) -> Self:
        """With each set's levels put in the order of their mean target, for good."""
        sample, orders = self.sample, {}
        codes, bins = sample.batch().codes, sample.table.batch.space.bins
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

    def matrix(self, rows: Sample) -> NDArray[np.float32]:
        """A missing number is NaN; a missing category is a level."""
        return self._shown(self._own(rows.batch().codes))

    def typical(self) -> NDArray[np.float32] | None:
        """For a long sample: far fewer rows that have every code, to find bins in."""
        sample = self.sample
        if len(sample) < 5 * _TYPICAL_ROWS:
            return None
        some = sample.table.batch.codes[sample.rows[:: len(sample) // _TYPICAL_ROWS]]
        bins = sample.table.batch.space.bins[sample.features]
        every = (np.arange(bins.max())[:, None] % bins).astype(np.uint16)
        return self._shown(np.concatenate([self._own(some), every]))

    def _own(self, codes: Codes2D) -> Codes2D:
        features = self.sample.features
        return codes if len(features) == codes.shape[1] else codes.take(features, 1)

    def _shown(self, codes: Codes2D) -> NDArray[np.float32]:
        matrix = codes.astype(np.float32)
        if codes.min() == MISSING_CODE:
            matrix[(codes == MISSING_CODE) & ~self.sample.is_categorical] = np.nan
        for place, order in self.orders.items():
            matrix[:, place] = order.argsort().astype(np.float32).take(codes[:, place])
        return matrix
