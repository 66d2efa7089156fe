"""The few bins in which a column is compared with training's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.ml.arrays import Bools, Floats, Floats2D, Ints, Ints2D
from app.ml.kernels.counting import (
    ABOVE,
    BELOW,
    BINS,
    FIRST_INNER,
    INNER_BINS,
    MISSING,
    count_cells,
)
from app.ml.kernels.tree_layout import FIRST_LEVEL_CODE, MISSING_CODE, OTHER_CODE
from app.ml.plan.model import Model

_NUMBER_BINS = 10
# A value is common if a sample has it in one row of so many, and this often.
_COMMON_ONE_IN, _COMMON_ROWS = 20, 5
# A fraction is the same fraction when it is sent in single precision.
_ROUNDING = 2**-22


@dataclass(frozen=True, eq=False)
class Bins:
    """For some columns: their bins, and how training filled them. See `count_cells`."""

    edges: Floats2D
    has_levels: Bools
    trained: Floats2D
    # The largest share of a category's values that may be new with no surprise.
    novelty: Floats

    def count(self, values: Floats2D) -> Ints2D:
        if values.shape[1] != len(self.edges):
            raise ValueError(f"Expected {len(self.edges)} columns: {values.shape}")
        counts = np.zeros(self.edges.shape, np.int64)
        count_cells(np.ascontiguousarray(values), self.edges, self.has_levels, counts)
        return counts

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        fields = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, fields))


def training_counts(model: Model) -> list[Ints]:
    """For each column, how many sampled training rows had each tree code."""
    assert model.diagnostics is not None
    counts = model.diagnostics.distributions.counts.astype(np.int64)
    bins = model.pipeline.binning.bins[: len(model.fields) - 1]
    return np.split(counts, bins.cumsum())


def column_bins(model: Model) -> Bins:
    assert model.diagnostics is not None
    known, sample = model.diagnostics.distributions, model.diagnostics.rows.values
    lows, highs, parts = -_just_over(-known.lows), _just_over(known.highs), []
    for j, counts in enumerate(training_counts(model)):
        if model.fields[j].is_categorical:
            parts.append(level_bins(counts))
            continue
        cuts = _tightened(model.pipeline.binning.cuts_of(j), sample[:, j])
        parts.append(_number_bins(counts, cuts, lows[j], highs[j]))
    return Bins.joined(parts)


def sample_bins(sample: Floats) -> Bins:
    """For numbers without gaps."""
    known, counts = np.unique(sample, return_counts=True)
    low, high = known[[0, -1]] if len(known) else (np.nan, np.nan)
    return _number_bins(np.append(0, counts), known[:-1], low, high)


def untrained_levels() -> Bins:
    return level_bins(np.zeros(FIRST_LEVEL_CODE, np.int64))


def level_bins(counts: Ints) -> Bins:
    """From the counts of a category's tree codes, whose levels go commonest first.

    Levels are dealt to the bins in turn. Grouped by rank, those that were common by
    luck would share a bin, and new rows would always fall short of it.
    """
    levels, trained = counts[FIRST_LEVEL_CODE:], np.zeros((1, BINS))
    inner = np.bincount(np.arange(len(levels)) % INNER_BINS, levels, INNER_BINS)
    trained[0, FIRST_INNER:ABOVE] = inner + counts[OTHER_CODE] / INNER_BINS
    trained[0, MISSING] = counts[MISSING_CODE]
    # About as many rows have a new level as had a unique one (Good and Turing). These
    # counts may be of a sample, but no level before a repeated one was unique.
    last_repeated = np.flatnonzero(levels > 1).max(initial=-1)
    unique = levels[last_repeated + 1 :].sum() + counts[OTHER_CODE]
    error = np.sqrt(unique + 2 * np.count_nonzero(levels == 2))
    novelty = min((unique + 2 * error) / max(counts[OTHER_CODE:].sum(), 1), 1)
    return Bins(_one_bin(), np.array([True]), trained, np.array([novelty]))


def _number_bins(counts: Ints, cuts: Floats, low: float, high: float) -> Bins:
    """Tenths of the rows, from the counts of gaps and of values between the cuts."""
    edges, trained = _one_bin(), np.zeros((1, BINS))
    trained[0, MISSING] = counts[MISSING_CODE]
    if len(ranks := counts[1:].nonzero()[0]):
        rows = counts[1:][ranks]
        # One value fills one bin at most, which leaves the others for a sparse column.
        sizes = np.minimum(rows * _NUMBER_BINS, rows.sum())
        reached = sizes.cumsum()
        tenths = (2 * reached - sizes) * _NUMBER_BINS // (2 * reached[-1])
        ends = (tenths[1:] != tenths[:-1]).nonzero()[0]
        edges[0, BELOW] = np.nextafter(low, -np.inf)
        edges[0, FIRST_INNER:ABOVE] = high
        edges[0, FIRST_INNER:][: len(ends)] = cuts[ranks[ends]]
        sums = np.add.reduceat(rows, np.append(0, ends + 1))
        trained[0, FIRST_INNER:][: len(sums)] = sums
    return Bins(edges, np.array([False]), trained, np.zeros(1))


def _tightened(cuts: Floats, sample: Floats) -> Floats:
    """The cut after a common value moves down to it, so that 0 becoming 0.3 shows."""
    ordered, rows = np.sort(sample), max(len(sample) // _COMMON_ONE_IN, _COMMON_ROWS)
    common = ordered[rows - 1 :][ordered[rows - 1 :] == ordered[: 1 - rows]]
    places, cuts = cuts.searchsorted(common), np.append(cuts, np.inf)
    np.minimum.at(cuts, places, _just_over(common))
    return cuts[:-1]


def _just_over(values: Floats) -> Floats:
    return np.where(
        values == np.floor(values), values, values + np.abs(values) * _ROUNDING
    )


def _one_bin() -> Floats2D:
    """Edges that put every value BELOW."""
    edges = np.full((1, BINS), np.inf)
    edges[0, MISSING] = -np.inf
    return edges
