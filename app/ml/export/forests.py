"""Forests as TreeEnsemble operators, which work in double precision."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.ml.arrays import Floats, Ints
from app.ml.data.batch import NUMERIC, Binning
from app.ml.export import graph as onnx_graph
from app.ml.export.features import CODE_OFFSET, OnnxBatch
from app.ml.kernels import tree_layout
from app.ml.kernels.tree_layout import (
    jump_of,
    leaf_place,
    set_length,
    threshold_of,
)
from app.ml.kernels.tree_traversal import FIRST_VALUE, OUTPUT, ROOT, list_splits
from app.ml.onnx_graph import INT64, Name
from app.ml.plan.forest import Forest

Mask = NDArray[np.bool_]

_AT_MOST, _MEMBER = 0, 6  # TreeEnsemble's modes BRANCH_LEQ and BRANCH_MEMBER
# One operator's share of a forest: it bounds the exporter's memory and its pauses.
_WORDS_AT_ONCE = 200_000
# Bounds the memory that a row takes while its trees' leaves are added up in order.
_TERMS_AT_ONCE = 256


def forest_outputs(forest: Forest, features: OnnxBatch, exact: bool) -> Name:
    """With `exact`, a single output is rounded just as the predictor rounds it."""
    if forest.values.shape[1] > 1 or (exact and len(forest.bias) == 1):
        return _in_order(forest, features)
    op, sums = features.graph.op, []
    for trees in _tree_groups(forest, len(forest.index)):
        group = _TreeGroup.of(forest, trees, features.binning)
        values = forest.values[forest.index[group.trees, FIRST_VALUE] + group.leaves, 0]
        targets = forest.index[group.trees, OUTPUT]
        weighted = forest.weights[group.trees] * values
        sums.append(group.apply(features, weighted, targets, len(forest.bias)))
    total = op("Add", sums[0], forest.bias)
    for part in sums[1:]:
        total = op("Add", total, part)
    return total


def _in_order(forest: Forest, features: OnnxBatch) -> Name:
    """Each tree names a row of a table, and the rows are added a tree after another.

    An ONNX leaf holds one number, and runtimes add trees in any order. Class shares
    often tie, or fall on a threshold, and then the last bit decides the label.
    """
    graph, width = features.graph, forest.values.shape[1]
    pure = width if width > 1 else 0
    total = features.repeated(forest.bias)
    for trees in _tree_groups(forest, max(_TERMS_AT_ONCE // width, 1)):
        group = _TreeGroup.of(forest, trees, features.binning)
        rows = forest.index[group.trees, FIRST_VALUE] + group.leaves - pure
        mixed = group.leaves >= pure
        pure_rows = np.eye(0 if mixed.all() else pure, width)
        table = np.vstack([pure_rows, forest.values[rows[mixed]]])
        rows = np.where(mixed, len(pure_rows) + mixed.cumsum() - 1, group.leaves)
        found = group.apply(features, rows * 1.0, group.trees - trees.start, len(trees))
        leaves = graph.op("Gather", table, graph.op("Cast", found, to=INT64))
        terms = graph.op("Mul", leaves, forest.weights[trees, None])
        terms = graph.hstack(graph.op("Unsqueeze", total, [1]), terms)
        total = graph.sum_in_order(terms, axis=1)
    return total


def _tree_groups(forest: Forest, most_trees: int) -> Iterator[range]:
    roots, first = forest.index[:, ROOT], 0
    while first < len(roots):
        end = int(np.searchsorted(roots, roots[first] + _WORDS_AT_ONCE))
        end = min(end, first + most_trees)
        yield range(first, end)
        first = end


@dataclass(frozen=True)
class _TreeGroup:
    """Some neighbouring trees."""

    splits: dict[str, Any]  # TreeEnsemble's attributes, less those of leaves
    trees: Ints  # each leaf's tree
    leaves: Ints  # each leaf's place in its tree's values

    @classmethod
    def of(cls, forest: Forest, trees: range, binning: Binning) -> _TreeGroup:
        index = forest.index[trees]
        ends = np.append(forest.index[:, ROOT], len(forest.words))
        words = forest.words[ends[trees.start] : ends[trees.stop]]
        index[:, ROOT] -= ends[trees.start]
        places, _, starts = list_splits(words, index)
        # ONNX has no tree without a split. A lone leaf serves as one, with itself on
        # both sides: its word reads as a test of feature 0 that jumps nowhere.
        lone = np.diff(starts) == 0
        places = np.insert(places, starts[:-1][lone], index[lone, ROOT])
        sizes = np.diff(starts) + lone
        left = places + jump_of(words[places])
        tests, right_if_true = _tests(words, places, left, binning)
        right = left + (left != places)
        children = np.where(right_if_true, [right, left], [left, right])
        is_leaf = jump_of(words[children]) == 0
        ids = np.empty(len(words), np.int64)
        ids[places] = np.arange(len(places))
        ids = np.where(is_leaf, is_leaf.cumsum().reshape(2, -1) - 1, ids[children])
        splits = tests | {
            "tree_roots": onnx_graph.IntList(sizes.cumsum() - sizes),
            "nodes_truenodeids": onnx_graph.IntList(ids[0]),
            "nodes_trueleafs": onnx_graph.IntList(is_leaf[0]),
            "nodes_falsenodeids": onnx_graph.IntList(ids[1]),
            "nodes_falseleafs": onnx_graph.IntList(is_leaf[1]),
        }
        owners = np.broadcast_to(np.repeat(trees, sizes), is_leaf.shape)
        leaves = leaf_place(words[children[is_leaf]])
        return cls(splits, owners[is_leaf], leaves)

    def apply(
        self, features: OnnxBatch, values: Floats, targets: Ints, width: int
    ) -> Name:
        """The sums of the leaves that each row reaches, by their targets."""
        return features.graph.op(
            "TreeEnsemble",
            features.tested,
            n_targets=width,
            leaf_weights=values,
            leaf_targetids=onnx_graph.IntList(targets),
            **self.splits,
        )


def _tests(
    words: Ints, places: Ints, left: Ints, binning: Binning
) -> tuple[dict[str, Any], Mask]:
    """The attributes that describe the splits, and where passing one means right."""
    splits = words[places]
    features = splits & tree_layout.FEATURE_MASK
    is_set = splits >> tree_layout.SET_SHIFT & 1 == 1
    missing_right = splits >> tree_layout.MISSING_SHIFT & 1
    # Codes up to c stand for the numbers up to the c-th cut point.
    last_code = threshold_of(splits)
    cut = binning.cut_starts[features] + last_code - 1
    cut = np.where(cut < binning.cut_starts[features + 1], cut, -1)
    limits = np.where(
        binning.levels[features] == NUMERIC,
        np.append(binning.cuts, np.inf)[cut],
        last_code + CODE_OFFSET,
    )
    tests: dict[str, Any] = {
        "nodes_featureids": onnx_graph.IntList(features),
        "nodes_modes": np.where(is_set, _MEMBER, _AT_MOST).astype(np.uint8),
        "nodes_splits": np.where(last_code > 0, limits, -np.inf),
    }
    right_if_true = is_set.copy()
    if is_set.any():
        bins, firsts = binning.bins[features[is_set]], left[is_set] + 2
        tests["membership_values"], flipped = _members(words, firsts, bins)
        right_if_true[is_set] = ~flipped
        missing_right[is_set] = words[firsts] >> tree_layout.MISSING_CODE & 1
    missing_passes = missing_right == right_if_true
    tests["nodes_missing_value_tracks_true"] = onnx_graph.IntList(missing_passes)
    return tests, right_if_true


def _members(words: Ints, firsts: Ints, bins: Ints) -> tuple[Floats, Mask]:
    """Each bit set's codes and a NaN. If it is flipped, the codes that it lacks."""
    sizes = set_length(bins)
    starts = sizes.cumsum() - sizes
    owners = np.repeat(np.arange(len(bins)), sizes)
    within = np.arange(len(owners)) - starts[owners]
    spare = np.maximum(64 * (within + 1) - bins[owners], 0).astype(np.uint64)
    valid = np.uint64(2**64 - 1) >> spare
    bits = words[firsts[owners] + within].view(np.uint64) & valid
    counts = np.add.reduceat(np.bitwise_count(bits).astype(np.int64), starts)
    # The shorter list, unless it is empty.
    flipped = (counts == 0) | ((2 * counts > bins) & (counts < bins))
    bits[flipped[owners]] ^= valid[flipped[owners]]
    used = np.flatnonzero(bits)
    flags = np.unpackbits(bits[used].astype("<u8").view(np.uint8), bitorder="little")
    word, bit = np.divmod(np.flatnonzero(flags), 64)
    codes = (64 * within[used[word]] + bit + CODE_OFFSET).astype(np.float64)
    ends = np.where(flipped, bins - counts, counts).cumsum()
    return np.insert(codes, ends, np.nan), flipped
