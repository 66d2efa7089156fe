"""Smoothed means of targets by level: of all rows, and out of fold."""

from dataclasses import dataclass

import numpy as np

from app.ml.arrays import Floats, Floats2D
from app.ml.data.sample import Sample
from app.ml.data.splits import Blocks, inner_blocks
from app.ml.features.keyed_tables import Grouping, KeyedTable

_FOLDS = 8
# Rows at the overall mean, which each level starts with. The best is taken.
_SMOOTHINGS = (2.0, 10.0, 50.0)


@dataclass(frozen=True)
class LevelStatistics:
    targets: Floats2D  # (columns, rows), each with a mean of 0
    weights: Floats  # they average 1
    blocks: Blocks
    rows_are_independent: bool

    @classmethod
    def of(cls, sample: Sample, targets: Floats2D) -> LevelStatistics:
        weights = sample.weights / sample.weights.mean()
        centred = targets - np.average(targets, 1, weights)[:, None]
        blocks = inner_blocks(sample, _FOLDS)
        return cls(centred, weights, blocks, sample.table.rows_are_independent)

    def out_of_fold_means(self, grouping: Grouping) -> Floats2D:
        """Of shape (columns, rows), with the usual smoothing."""
        _, sums = self._sums(grouping, [self.weights, *self.targets * self.weights])
        return np.asarray(sums[1:] / (sums[0] + _SMOOTHINGS[1]))

    def table(self, grouping: Grouping) -> tuple[KeyedTable, Floats2D]:
        """The entries for new rows, and those for the sample's own."""
        ones = np.ones(len(self.weights))
        terms = [ones, self.weights, *self.targets * self.weights]
        totals, own = self._sums(grouping, terms)

        def error(smoothing: float) -> float:
            errors = own[2:] / (own[1] + smoothing) - self.targets
            return float((errors**2 @ self.weights).sum())

        if self.rows_are_independent:  # A count holds no target, so all others count.
            own[0] = totals[0][grouping.of_row] - 1
        else:  # As many as if the row's block could learn from all rows.
            shares = self.blocks.learns_from @ np.bincount(
                self.blocks.of_row, minlength=len(self.blocks.learns_from)
            )
            own[0] *= len(ones) / np.maximum(shares, 1)[self.blocks.of_row]
        smoothing = min(_SMOOTHINGS, key=error)
        new, of_rows = _entries(totals, smoothing), _entries(own, smoothing)
        # Rounded as the table is, so that equal counts stay equal.
        rounded = of_rows.astype(np.float32)
        return KeyedTable(grouping, new, np.zeros(new.shape[1])), rounded.astype(
            float, "C"
        )

    def _sums(
        self, grouping: Grouping, terms: list[Floats]
    ) -> tuple[Floats2D, Floats2D]:
        """Each term's sum by level; and by row, over the blocks that it learns from."""
        learns_from, levels = self.blocks.learns_from * 1.0, len(grouping.keys)
        cells = self.blocks.of_row * levels + grouping.of_row
        totals, own = np.empty((len(terms), levels)), np.empty((len(terms), len(cells)))
        for k, term in enumerate(terms):
            sums = np.bincount(cells, term, len(learns_from) * levels)
            by_block = sums.reshape(-1, levels)
            totals[k] = by_block.sum(axis=0)
            own[k] = (learns_from @ by_block).take(cells)
        return totals, own


def _entries(sums: Floats2D, smoothing: float) -> Floats2D:
    """The means and the log count, from sums of rows, of weights and of targets."""
    return np.vstack([sums[2:] / (sums[1] + smoothing), np.log1p(sums[0])]).T
