"""Ordinal encoding of categories by count, fitted on one learner's training rows.

Levels are numbered commonest first, and ties in a random order that does not depend on
their names. A missing value that training has is a level like any other. A level that
training lacks becomes NaN, and every learner scores NaN as it does the rare levels.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from app.ml.arrays import Bools, Floats, Floats2D, Int32s, Ints
from app.ml.data.binning import MOST_LEVELS
from app.ml.data.documents import DocumentsByFeature
from app.ml.data.sample import Sample
from app.ml.features.base import FeatureRequest, FittedTransform, PerFitTransform
from app.ml.features.unseen_levels import Imputer
from app.ml.kernels.categories import (
    FIRST_LEVEL_ENTRY,
    count_levels,
    recode_levels,
    table_sizes,
)
from app.ml.onnx_graph import INT64, Name, OnnxDocumentsByFeature, OnnxGraph

# Levels with one row are pooled into NaN if there are this many. They are the best
# guide to an unseen level (Good 1953), and a tree could only memorise them.
_FEWEST_POOLED_ROWS = 30
_RARE_FACTOR, _RARE_RANK = 2, 5  # see `_first_rare`
_IMPUTATIONS = 16  # copies of a row with an unseen level
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class _Levels(NamedTuple):
    """The levels that occur: feature by feature, and each feature's commonest first."""

    entries: Ints  # each level's place in the encoder's `table`
    owners: Ints  # each level's feature, as a place in the encoder's `features`
    counts: Ints  # each level's rows
    means: Floats  # of those rows' targets
    bounds: Ints  # where each feature's levels start, and where the last end

    def per_feature(self, values: Ints | Bools) -> Ints:
        return np.add.reduceat(values, self.bounds[:-1], dtype=np.int64)


@dataclass(frozen=True, eq=False)
class CategoryEncoder(PerFitTransform):
    name = "category_encoder"

    features: Ints
    starts: Ints  # where each feature's part of `table` starts, and where the last ends
    table: Int32s  # the new level of a missing value, then of each old level; or -1

    @classmethod
    def options_of(cls, request: FeatureRequest) -> Hashable:
        return request.inputs

    @classmethod
    def fit(cls, sample: Sample, request: FeatureRequest) -> FittedTransform | None:
        features, every = sample.table.nominal, sample.table.batch.binning.features
        if len(features) and len(sample.features) < len(every):
            features = np.intersect1d(features, sample.features, assume_unique=True)
        if not len(features):
            return None
        starts, levels = _count(sample, features)
        ranks = np.arange(len(levels.owners)) - levels.bounds[levels.owners]
        kept, fewest_rows = ranks >= 0, np.ones(len(features), np.int64)
        if request.inputs == "codes":
            fewest_rows = _fewest_rows_in_trees(levels)
            kept = (levels.counts >= fewest_rows[levels.owners]) & (ranks < MOST_LEVELS)
        table = np.full(starts[-1], -1, np.int32)
        table[levels.entries[kept]] = ranks[kept]
        without_row = table.copy()
        without_row[levels.entries[levels.counts <= fewest_rows[levels.owners]]] = -1
        encoder, first_rare = cls(features, starts, table), _first_rare(levels)
        imputer = None
        if request.inputs == "codes":
            # From enough pooled rows, trees learn NaN like any other level.
            unlearnt = levels.per_feature(levels.counts * ~kept) < _FEWEST_POOLED_ROWS
            eligible = kept & (ranks >= first_rare[levels.owners])
            imputer = _imputer(
                features, levels, ranks, eligible & unlearnt[levels.owners]
            )
        return FittedTransform(
            encoder,
            levels.per_feature(kept),
            first_rare,
            imputer,
            leave_one_out=replace(encoder, table=without_row),
        )

    @property
    def outputs(self) -> Ints:
        return self.features

    def transform(self, values: Floats2D, documents: DocumentsByFeature) -> Floats2D:
        return recode_levels(values, self.features, self.starts, self.table)

    def transform_onnx(
        self, graph: OnnxGraph, values: Name, documents: OnnxDocumentsByFeature
    ) -> Name:
        op, old, starts = graph.op, graph.columns(values, self.features), self.starts
        sizes = np.diff(starts) - float(FIRST_LEVEL_ENTRY)
        known = op("And", op("GreaterOrEqual", old, 0.0), op("Less", old, sizes))
        entries = op("Add", old, starts[:-1] + float(FIRST_LEVEL_ENTRY))
        entries = op("Where", known, entries, -1.0)  # the NaN that is appended below
        entries = op("Where", op("IsNaN", old), starts[:-1] * 1.0, entries)
        table = np.append(np.where(self.table < 0, np.nan, self.table), np.nan)
        new = op("Gather", table, op("Cast", entries, to=INT64))
        shape = op("Shape", old)
        places = op("Expand", self.features, shape)
        return op("ScatterElements", values, places, new, axis=1)


def _count(sample: Sample, features: Ints) -> tuple[Ints, _Levels]:
    """The encoder's `starts`, and the levels. Rows count once, whatever they weigh."""
    values, rows = sample.table.batch.values, sample.rows
    starts = np.append(0, table_sizes(values, rows, features).cumsum())
    targets, _ = sample.table.tree_targets
    counts, first_rows, sums = count_levels(values, rows, features, starts, targets)
    entries = np.flatnonzero(counts)
    owners = np.searchsorted(starts, entries, side="right") - 1
    # Fibonacci hashing of a level's first row: a file's order may follow its target.
    ties = (first_rows[entries] + sample.table.seed).astype(np.uint64) * _GOLDEN_RATIO
    entries = entries[np.lexsort((ties, -counts[entries], owners))]
    bounds = np.searchsorted(owners, np.arange(len(features) + 1))
    return starts, _Levels(
        entries, owners, counts[entries], sums[entries] / counts[entries], bounds
    )


def _fewest_rows_in_trees(levels: _Levels) -> Ints:
    """By feature: how many rows a level needs for a tree code of its own."""
    fewest = 1 + (levels.per_feature(levels.counts == 1) >= _FEWEST_POOLED_ROWS)
    too_many = np.flatnonzero(np.diff(levels.bounds) > MOST_LEVELS)
    first_left_out = levels.counts[levels.bounds[too_many] + MOST_LEVELS]
    fewest[too_many] = np.maximum(fewest[too_many], first_left_out)
    return fewest


def _first_rare(levels: _Levels) -> Ints:
    """By feature, the first level with at most twice the rows of the k-th rarest.

    k is half the number of levels, but from 2 to 5, so one odd level is never alone.
    """
    sizes = np.diff(levels.bounds)
    rank = np.minimum(((sizes + 1) // 2).clip(2, _RARE_RANK), sizes)
    most_rows = _RARE_FACTOR * levels.counts[levels.bounds[1:] - rank]
    return levels.per_feature(levels.counts > most_rows[levels.owners])


def _imputer(
    features: Ints, levels: _Levels, ranks: Ints, eligible: Bools
) -> Imputer | None:
    """For each feature, a systematic sample of the rows of its eligible levels.

    Sorting levels by mean target makes a small sample stand for them all. Levels of one
    row go last, unsorted: out of bag they are unseen, so their targets must not count.
    """
    if not eligible.any():
        return None
    owners, counts = levels.owners[eligible], levels.counts[eligible]
    order = np.lexsort((np.where(counts > 1, levels.means[eligible], np.inf), owners))
    totals = np.bincount(owners, counts)
    imputed = np.flatnonzero(totals)
    steps = (np.arange(_IMPUTATIONS)[:, None] + 0.5) / _IMPUTATIONS
    rows = (totals.cumsum() - totals)[imputed] + steps * totals[imputed]
    chosen = order[np.searchsorted(counts[order].cumsum(), rows)]
    return Imputer(features[imputed], ranks[eligible][chosen])
