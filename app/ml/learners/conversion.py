"""From Treelite's form of a LightGBM or XGBoost model to a forest plan."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.ml.kernels import repacking
from app.ml.kernels.compiling import Ints, Ints2D
from app.ml.kernels.layout import CODES, MISSING_CODE
from app.ml.learners.inputs import Targets
from app.ml.plan.batch import NUMERIC
from app.ml.plan.forest import Forest
from app.ml.sample import Sample

# Treelite's numbers for a test by category, and for the operator "<".
_CATEGORICAL_TEST = 2
_LESS_THAN = 2


class _Trees:
    """Each field of a Treelite model's nodes, with all its trees end to end."""

    def __init__(self, model: Any) -> None:
        self._trees = [model.get_tree_accessor(i) for i in range(model.num_tree)]

    def by_tree(self, field: str) -> list[NDArray[Any]]:
        return [tree.get_field(field) for tree in self._trees]

    def __getitem__(self, field: str) -> NDArray[Any]:
        return np.concatenate(self.by_tree(field))


def to_forest(model: Any, sample: Sample, targets: Targets) -> Forest:
    """The model's raw scores as a plan over the table's features and outputs."""
    trees, header = _Trees(model), model.get_header_accessor()
    starts = np.cumsum([0, *map(len, trees.by_tree("cleft"))])
    nodes, levels = _nodes(trees, starts, sample)
    bins = sample.table.batch.space.bins
    words, roots, first_leaves, leaves = repacking.repack(nodes, starts, levels, bins)
    outputs = targets.outputs[header.get_field("class_id")]
    return Forest(
        words,
        np.column_stack([roots, first_leaves, outputs]),
        np.ones(len(roots)),
        trees["leaf_value"][leaves, None].astype(float) * targets.scale,
        targets.bias(header.get_field("base_scores").copy(), sample.table.classes),
        has_sets=bool(nodes[:, repacking.IS_SET].any()),
    )


def _nodes(trees: _Trees, starts: Ints, sample: Sample) -> tuple[Ints2D, Ints]:
    nodes = np.zeros((starts[-1], 8), np.int64)
    nodes[:, repacking.LEFT] = trees["cleft"]
    nodes[:, repacking.RIGHT] = trees["cright"]
    nodes[:, repacking.FEATURE] = sample.features[trees["split_index"]]
    limits = trees["threshold"].astype(float)
    limits = np.where(trees["cmp"] == _LESS_THAN, np.ceil(limits) - 1, np.floor(limits))
    nodes[:, repacking.THRESHOLD] = limits.clip(0, CODES - 1)
    nodes[:, repacking.SIDE] = _missing_side(trees, nodes, starts, sample)
    is_set = trees["node_type"] == _CATEGORICAL_TEST
    if not is_set.any():
        return nodes, np.empty(0, np.int64)
    nodes[:, repacking.IS_SET] = is_set
    nodes[is_set, repacking.SIDE] = trees["category_list_right_child"][is_set]
    lists = trees.by_tree("category_list")
    offsets = np.repeat(np.cumsum([0, *map(len, lists[:-1])]), np.diff(starts))
    nodes[:, repacking.FIRST_LEVEL] = trees["category_list_begin"].astype(int) + offsets
    nodes[:, repacking.END_LEVEL] = trees["category_list_end"].astype(int) + offsets
    return nodes, np.concatenate(lists).astype(np.int64)


def _missing_side(trees: _Trees, nodes: Ints2D, starts: Ints, sample: Sample) -> Ints:
    """1 where missing values go right.

    For a feature that had no gaps, the libraries send them to one end of its range, as
    if an unknown age were the youngest. Like our own trees, we follow the crowd.
    """
    had_gaps = sample.batch().codes.min(axis=0) == MISSING_CODE
    # A category's gap reached the library as its lowest code, and not as NaN.
    is_number = sample.table.batch.space.levels[nodes[:, repacking.FEATURE]] == NUMERIC
    learnt_right = (trees["default_left"] == 0) & is_number
    sizes = trees["sum_hess"]
    if len(sizes) != len(nodes):
        sizes = trees["data_count"]
    firsts = np.repeat(starts[:-1], np.diff(starts))
    left, right = (
        firsts + nodes[:, side] for side in (repacking.LEFT, repacking.RIGHT)
    )
    crowd_right = sizes[right] > sizes[left]
    learnt = had_gaps[nodes[:, repacking.FEATURE]]
    return np.asarray(np.where(learnt, learnt_right, crowd_right), np.int64)
