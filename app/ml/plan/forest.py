"""The plan node for any weighted sum of trees: one tree, a forest or a booster."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from app.errors import InvalidInputError
from app.ml.arrays import Floats, Floats2D, Ints, Ints2D
from app.ml.data.batch import Batch
from app.ml.kernels.tree_layout import FEATURE_MASK, SET_SHIFT
from app.ml.kernels.tree_traversal import (
    FIRST_VALUE,
    MOST_WORDS,
    OUTPUT,
    ROOT,
    list_splits,
    sweep,
    walk,
)
from app.ml.plan.combining import one_hot_votes

_FEWEST_SWEPT_ROWS = 48
_MOST_SWEPT_WORDS = 2048
# What a sweep pays to apply one split to one row, in steps of a walk.
_SWEEP_COSTS = {"threshold": 0.035, "small set": 0.15, "large set": 0.5}


class _Sweep(NamedTuple):
    splits: Ints
    split_starts: Ints
    used: Ints
    bins: Ints


@dataclass(frozen=True, eq=False)
class Forest:
    """`bias` plus the weighted sum of each tree's leaf.

    If `values` has one column, a tree adds to the output named in its `index` row.
    Otherwise a leaf holds class shares, and a tree's first places stand for the pure
    leaves, which need no row in `values`.
    """

    words: Ints  # see kernels.tree_layout
    index: Ints2D  # for each tree: ROOT, FIRST_VALUE, OUTPUT
    weights: Floats
    values: Floats2D
    bias: Floats
    has_sets: bool

    @classmethod
    def of_tree(cls, words: Ints, values: Floats2D, has_sets: bool) -> Forest:
        index, bias = np.zeros((1, 3), np.int64), np.zeros(values.shape[1])
        return cls(words, index, np.ones(1), values, bias, has_sets)

    @classmethod
    def sum_of(cls, forests: Sequence[Forest], weights: Floats) -> Forest:
        """One forest that adds up these, whose `values` must be equally wide."""
        trees = [len(forest.index) for forest in forests]
        sizes = np.array([(len(f.words), len(f.values)) for f in forests])
        if sizes[:, 0].sum() > MOST_WORDS:
            raise InvalidInputError(
                "model_too_large",
                f"The trees have over {MOST_WORDS:,} nodes; lower 'n_estimators' or "
                "'max_depth', or raise 'min_samples_leaf'.",
            )
        index = np.concatenate([forest.index for forest in forests])
        index[:, [ROOT, FIRST_VALUE]] += np.repeat(sizes.cumsum(0) - sizes, trees, 0)
        return cls(
            np.concatenate([forest.words for forest in forests]),
            index,
            np.concatenate([f.weights for f in forests]) * np.repeat(weights, trees),
            np.concatenate([forest.values for forest in forests]),
            (np.array([f.bias for f in forests]) * weights[:, None]).sum(axis=0),
            any(forest.has_sets for forest in forests),
        )

    @property
    def is_one_tree(self) -> bool:
        return len(self.index) == 1 and self.weights[0] == 1 and not self.bias.any()

    def voting(self) -> Forest:
        """Every leaf gives all to its likeliest class."""
        return replace(self, values=one_hot_votes(self.values))

    def apart(self) -> Forest:
        """Every regression tree has an output of its own."""
        index = self.index.copy()
        index[:, OUTPUT] = np.arange(len(index))
        return replace(self, index=index, bias=np.zeros(len(index)))

    def predict(self, batch: Batch) -> Floats2D:
        arrays = (self.words, self.index, self.weights, self.values, self.bias)
        if batch.size >= _FEWEST_SWEPT_ROWS and (
            plan := self._sweep(batch.binning.bins)
        ):
            return sweep(batch.codes, *arrays, *plan)
        return walk(batch.codes, *arrays, self.has_sets)

    @cached_property
    def cost(self) -> float:
        trees = len(self.index)
        return trees * 0.003 * (1 + float(np.log2(len(self.words) / trees)))

    def _sweep(self, bins: Ints) -> _Sweep | None:
        """What a sweep needs, if it would be quicker than a walk."""
        if self._splits is None:
            return None
        splits, starts, walk_cost, set_features, used = self._splits
        large = np.count_nonzero(bins[set_features] > 64)
        cost = (
            _SWEEP_COSTS["threshold"] * (len(splits) - len(set_features))
            + _SWEEP_COSTS["small set"] * (len(set_features) - large)
            + _SWEEP_COSTS["large set"] * large
            + 0.3 * len(used)
        )
        return _Sweep(splits, starts, used, bins) if cost < walk_cost else None

    @cached_property
    def _splits(self) -> tuple[Ints, Ints, float, Ints, Ints] | None:
        sizes = np.diff(self.index[:, ROOT], append=len(self.words))
        if sizes.max() > _MOST_SWEPT_WORDS:
            return None
        splits, depths, starts = list_splits(self.words, self.index)
        words = self.words[splits]
        features = words & FEATURE_MASK
        # If half of the rows go each way, this is how many splits a row meets.
        steps = float((0.5**depths).sum()) + 2 * len(self.index)
        sets = features[words >> SET_SHIFT & 1 == 1]
        return (
            splits,
            starts,
            steps * (1.5 if len(sets) else 1),
            sets,
            np.unique(features),
        )
