"""The plan node for any weighted sum of trees: one tree, a forest or a booster."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from app.errors import InvalidInputError
from app.ml.arrays import Floats, Floats2D, Ints, Ints2D
from app.ml.data.batch import Batch
from app.ml.kernels.tree_traversal import (
    FIRST_VALUE,
    MOST_WORDS,
    OUTPUT,
    ROOT,
    plan_sweep,
    sweep,
    walk,
)
from app.ml.plan.combining import one_hot_votes

_FEWEST_SWEPT_ROWS = 48


@dataclass(frozen=True, eq=False)
class Forest:
    """`bias` plus the weighted sum of each tree's leaf.

    If `values` has one column, a tree adds to the output named in its `index` row.
    Otherwise a leaf holds each class's share or score, and a tree's first places stand
    for the pure leaves, which need no row in `values`.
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
            return sweep(batch.codes, *arrays, *plan, batch.binning.bins)
        return walk(batch.codes, *arrays, self.has_sets)

    @cached_property
    def cost(self) -> float:
        trees = len(self.index)
        return trees * 0.003 * (1 + float(np.log2(len(self.words) / trees)))

    def _sweep(self, bins: Ints) -> tuple[Ints, Ints, Ints] | None:
        """`plan_sweep`'s answer, which is kept since a forest has only one binning."""
        if not self._sweeps:
            is_quicker, plan = plan_sweep(self.words, self.index, bins)
            self._sweeps.append(plan if is_quicker else None)
        return self._sweeps[0]

    @cached_property
    def _sweeps(self) -> list[tuple[Ints, Ints, Ints] | None]:
        return []
