"""From Treelite's form of an XGBoost model to a forest plan."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.ml.arrays import Ints, Ints2D
from app.ml.data.batch import NUMERIC
from app.ml.kernels import tree_import
from app.ml.kernels.tree_layout import CODES, MISSING_CODE, OTHER_CODE
from app.ml.learners.xgboost.matrix import XGBoostMatrix
from app.ml.objectives.base import EncodedTargets
from app.ml.plan.forest import Forest

# Treelite's number for a test by category.
_CATEGORICAL_TEST = 2


class _TreeliteNodes:
    """Each field of a Treelite model's nodes, with all its trees end to end."""

    def __init__(self, model: Any) -> None:
        self._trees = [model.get_tree_accessor(i) for i in range(model.num_tree)]

    def by_tree(self, field: str) -> list[NDArray[Any]]:
        return [tree.get_field(field) for tree in self._trees]

    def __getitem__(self, field: str) -> NDArray[Any]:
        return np.concatenate(self.by_tree(field))


def to_forest(model: Any, matrix: XGBoostMatrix, targets: EncodedTargets) -> Forest:
    """The model's raw scores as a plan over the table's features and outputs."""
    trees, header = _TreeliteNodes(model), model.get_header_accessor()
    sample, starts = matrix.sample, np.cumsum([0, *map(len, trees.by_tree("cleft"))])
    nodes, levels = _nodes(trees, starts, matrix)
    levels = _undo_orders(nodes, levels, matrix)
    bins = sample.table.batch.binning.bins
    # Codes that no training row had go with most rows.
    absent = sum((matrix.first_rows[:, c] < 0) << c for c in (MISSING_CODE, OTHER_CODE))
    words, roots, first_leaves, leaves = tree_import.pack_trees(
        nodes, starts, levels, bins, np.asarray(absent)
    )
    outputs = targets.outputs[header.get_field("class_id")]
    return Forest(
        words,
        np.column_stack([roots, first_leaves, outputs]),
        np.ones(len(roots)),
        trees["leaf_value"][leaves, None].astype(float) * targets.scale,
        targets.decode(header.get_field("base_scores")[None])[0],
        has_sets=bool(nodes[:, tree_import.IS_SET].any()),
    )


def _nodes(
    trees: _TreeliteNodes, starts: Ints, matrix: XGBoostMatrix
) -> tuple[Ints2D, Ints]:
    nodes = np.zeros((starts[-1], tree_import.COLUMNS), np.int64)
    nodes[:, tree_import.LEFT] = trees["cleft"]
    nodes[:, tree_import.RIGHT] = trees["cright"]
    nodes[:, tree_import.FEATURE] = matrix.sample.features[trees["split_index"]]
    limits = np.ceil(trees["threshold"]) - 1  # XGBoost's test is "<", and ours "<=".
    nodes[:, tree_import.THRESHOLD] = limits.clip(0, CODES - 1)
    nodes[:, tree_import.MAJORITY] = _majority_side(trees, nodes, starts)
    nodes[:, tree_import.SIDE] = _missing_side(trees, nodes, matrix)
    is_set = trees["node_type"] == _CATEGORICAL_TEST
    if not is_set.any():
        return nodes, np.empty(0, np.int64)
    nodes[:, tree_import.IS_SET] = is_set
    nodes[is_set, tree_import.SIDE] = trees["category_list_right_child"][is_set]
    lists = trees.by_tree("category_list")
    offsets = np.repeat(np.cumsum([0, *map(len, lists[:-1])]), np.diff(starts))
    nodes[:, tree_import.FIRST_LEVEL] = (
        trees["category_list_begin"].astype(int) + offsets
    )
    nodes[:, tree_import.END_LEVEL] = trees["category_list_end"].astype(int) + offsets
    return nodes, np.concatenate(lists).astype(np.int64)


def _undo_orders(nodes: Ints2D, levels: Ints, matrix: XGBoostMatrix) -> Ints:
    """Make each cut among ordered levels the set of those below it. Gives `levels`."""
    for place, order in matrix.orders.items():
        cuts = nodes[:, tree_import.FEATURE] == matrix.sample.features[place]
        cuts &= nodes[:, tree_import.LEFT] >= 0
        below = np.minimum(nodes[cuts, tree_import.THRESHOLD] + 1, len(order))
        nodes[cuts, tree_import.IS_SET], nodes[cuts, tree_import.SIDE] = 1, 0
        nodes[cuts, tree_import.FIRST_LEVEL] = len(levels)
        nodes[cuts, tree_import.END_LEVEL] = len(levels) + below
        levels = np.concatenate([levels, order])
    return levels


def _majority_side(
    trees: _TreeliteNodes, nodes: Ints2D, starts: Ints
) -> NDArray[np.bool_]:
    """Whether more of each split's rows went right."""
    sizes = trees["sum_hess"]
    firsts = np.repeat(starts[:-1], np.diff(starts))
    left, right = (
        firsts + nodes[:, side] for side in (tree_import.LEFT, tree_import.RIGHT)
    )
    return np.asarray(sizes[right] > sizes[left])


def _missing_side(trees: _TreeliteNodes, nodes: Ints2D, matrix: XGBoostMatrix) -> Ints:
    """1 where missing values go right.

    For a feature that had no gaps, XGBoost sends them to one end of its range, as
    if an unknown age were the youngest. As in our trees, they go with most rows.
    """
    features, binning = nodes[:, tree_import.FEATURE], matrix.sample.table.batch.binning
    # A category's code 0 reached the library as its highest value, and not as NaN.
    learnt_right = (trees["default_left"] == 0) | (binning.levels[features] != NUMERIC)
    had_gaps = matrix.first_rows[features, MISSING_CODE] >= 0
    return np.where(had_gaps, learnt_right, nodes[:, tree_import.MAJORITY])
