"""Judging candidate features by what they explain beyond an additive model.

Trees soon learn each column's own effect. A derived feature pays where it shows at a
glance what would take them many splits.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from app.ml.arrays import Floats, Floats2D, Ints
from app.ml.data.sample import Sample
from app.ml.data.splits import at_most
from app.ml.features.target_columns import target_columns

BINS = 16
_MOST_CELLS, _FEWEST_ROWS = 1_000_000, 2_000
_MOST_CLASSES = 3
_BACKFITTING_PASSES = 2
_SMOOTHING = 5  # rows of no effect, which each bin starts with
# A gain must be this many standard deviations above chance, since many are tried.
_SIGNIFICANT = 4
_CLIPPED_AT = 4  # standard deviations, so that a few outliers do not choose


@dataclass(frozen=True)
class Screening:
    sample: Sample  # some of the fit's rows
    values: Floats2D
    weights: Floats  # they average 1
    residuals: Floats2D  # (target columns, rows)
    strengths: Floats  # by feature: how much it explains alone

    @classmethod
    def of(cls, sample: Sample, most_rows: int) -> Screening:
        rng = np.random.default_rng(sample.table.seed)
        count = min(most_rows, max(_MOST_CELLS // len(sample.features), _FEWEST_ROWS))
        sample = sample.at(at_most(count, np.arange(len(sample)), rng))
        batch, weights = sample.batch(), sample.weights / sample.weights.mean()
        targets = target_columns(sample, _MOST_CLASSES).clip(-_CLIPPED_AT, _CLIPPED_AT)
        residuals = targets - np.average(targets, 1, weights)[:, None]
        bins = [_coarse(codes) for codes in batch.codes[:, sample.features].T]
        strengths = np.zeros(len(batch.binning.levels))
        strengths[sample.features] = [_gain(b, residuals, weights) for b in bins]
        strongest = np.argsort(-strengths[sample.features], kind="stable")
        for j in strongest.tolist() * _BACKFITTING_PASSES:
            residuals -= _effect(bins[j], residuals, weights)
        return cls(sample, batch.values, weights, residuals, strengths)

    def strongest(self, features: Ints, count: int) -> list[int]:
        order = np.argsort(-self.strengths[features], kind="stable")
        return sorted(features[order[:count]].tolist())

    def choose[T](
        self, candidates: Sequence[T], values_of: Callable[[T], Floats], most: int
    ) -> list[T]:
        """Forward selection among numeric features, each seen in `BINS` bins."""
        residuals, weights, chosen = self.residuals.copy(), self.weights, list[T]()
        bins = [_quantile_bins(values_of(each)) for each in candidates]
        gains = np.array([_gain(b, residuals, weights) for b in bins])
        # A gain seldom grows, so only the best need be measured again (Minoux 1978).
        while len(chosen) < most and gains.max(initial=0) > _SIGNIFICANT:
            best = int(gains.argmax())
            gains[best] = _gain(bins[best], residuals, weights)
            if gains[best] > _SIGNIFICANT and gains[best] >= gains.max():
                chosen.append(candidates[best])
                residuals -= _effect(bins[best], residuals, weights)
                gains[best] = 0
        return chosen


def usable_features(sample: Sample) -> Ints:
    """Nothing is derived from a monotone feature, which could then act against it."""
    return np.setdiff1d(sample.features, list(sample.table.monotone)).astype(np.int64)


def _coarse(codes: Ints) -> Ints:
    """Neighbouring codes joined into about twice `BINS` bins of like size."""
    counts = np.bincount(codes)
    middles = counts.cumsum() - counts / 2
    bin_of = 1 + (middles * 2 * BINS / len(codes)).astype(np.int64)
    bin_of[0] = 0  # the missing code
    return bin_of[codes] if len(counts) > 2 * BINS else codes.astype(np.int64)


def _quantile_bins(values: Floats) -> Ints:
    some = np.sort(values[:: len(values) // 1000 + 1])
    cuts = some[len(some) * np.arange(1, BINS) // BINS]
    bins = np.zeros(len(values), np.uint8)
    for cut in cuts:  # Quicker than a binary search of so few.
        bins += values > cut
    return np.where(np.isnan(values), BINS, bins).astype(np.int64)


def _sums(bins: Ints, residuals: Floats2D, weights: Floats) -> tuple[Floats2D, Floats]:
    sums = np.array([np.bincount(bins, each * weights) for each in residuals])
    return sums, np.bincount(bins, weights) + _SMOOTHING


def _effect(bins: Ints, residuals: Floats2D, weights: Floats) -> Floats2D:
    sums, sizes = _sums(bins, residuals, weights)
    return np.asarray((sums / sizes)[:, bins])


def _gain(bins: Ints, residuals: Floats2D, weights: Floats) -> float:
    """How far the bins' means differ, in standard deviations of what chance gives."""
    sums, sizes = _sums(bins, residuals, weights)
    by_chance = _sums(bins, residuals**2, weights**2)[0] / sizes
    spread = np.sqrt(2 * (by_chance**2).sum())
    return float((sums**2 / sizes - by_chance).sum() / spread) if spread else 0.0
