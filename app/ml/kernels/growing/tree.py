"""Growing one tree, depth first, and writing it in its stored form."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.ml.arrays import Codes, Floats, Floats2D, Ints
from app.ml.kernels.compiling import ix, kernel, stage, step, subroutine
from app.ml.kernels.growing.histogram_splitter import (
    Histograms,
    new_histograms,
    search_histograms,
)
from app.ml.kernels.growing.node import (
    FeatureSet,
    NodeSplit,
    TreeNode,
    Workspace,
    is_pure,
    new_work,
    no_split,
    partition,
    summarise_classes,
    summarise_numbers,
)
from app.ml.kernels.growing.simd_splitter import (
    Lanes,
    new_lanes,
    search_columns,
    search_rows,
)
from app.ml.kernels.tree_layout import (
    CODES,
    WIDEST_BY_ROW,
    leaf_word,
    set_length,
    set_word,
    threshold_word,
)
from app.ml.kernels.vectors import LANES

_STEPS_PER_HISTOGRAM = 20


class _Search(NamedTuple):
    features: FeatureSet
    histograms: Histograms
    lanes: Lanes
    random_cuts: bool
    most_rows_in_place: int  # for `search_rows`


@stage
def _new_search(
    work: Workspace,
    features: FeatureSet,
    classes: int,
    most_bins: int,
    random_cuts: bool,
) -> _Search:
    size, bins = len(work.centred), features.bins
    by_row = features.stride == 1 and len(bins) <= WIDEST_BY_ROW
    # Trying every row's codes takes size² steps for each vector of features.
    tiny = int(
        np.sqrt(_STEPS_PER_HISTOGRAM * features.per_split / -(-len(bins) // LANES))
    )
    return _Search(
        features,
        new_histograms(most_bins, classes),
        new_lanes(work, size if random_cuts and not by_row else 0),
        random_cuts,
        (size if random_cuts else tiny) if by_row else 0,
    )


@step
def _find_split(
    work: Workspace,
    search: _Search,
    start: int,
    size: int,
    classes: int,
    constants: int,
    sets_fit: bool,
) -> tuple[NodeSplit, int, int]:
    """The split, the constant features, and at most how many classes the node has."""
    features, lanes, at_random = search.features, search.lanes, search.random_cuts
    in_place = size <= search.most_rows_in_place
    if not in_place and not at_random:
        return _find_by_histograms(
            work, search, start, size, classes, constants, sets_fit
        )
    if classes:  # Lanes add up classes anew.
        node = TreeNode(start, size, classes, 0.0, 0.0, 0.0, 0.0)
    else:
        node = summarise_numbers(work, start, size)
    if in_place:
        found = search_rows(work, lanes, features, node, constants, at_random)
    else:
        found = search_columns(work, lanes, features, node, constants)
    return found[0], found[1], classes


# Inlined among the other searches, its loops run a tenth slower.
@subroutine
def _find_by_histograms(
    work: Workspace,
    search: _Search,
    start: int,
    size: int,
    classes: int,
    constants: int,
    sets_fit: bool,
) -> tuple[NodeSplit, int, int]:
    node = TreeNode(start, size, classes, 0.0, 0.0, 0.0, 0.0)
    if classes > 2:
        node = summarise_classes(work, start, size)
        classes = node.labels
    if not classes or classes == 2:
        node = summarise_numbers(work, start, size)
    split, constants = search_histograms(
        work, search.histograms, search.features, node, constants, sets_fit
    )
    return split, constants, classes


class _Tree(NamedTuple):
    words: Ints
    leaf_rows: NDArray[np.int64]  # start and size, for each leaf that needs values
    pending: NDArray[np.int64]  # word, start, size, depth, constants, classes
    classes: int
    max_depth: int
    min_split: int


@subroutine
def _grow(work: Workspace, search: _Search, tree: _Tree) -> tuple[int, int, bool]:
    """Fill in the tree: its words, the leaves that need values, whether it has sets."""
    half, features = len(work.targets) // 2, search.features
    used, leaves, set_room = 1, 0, len(tree.words) // 2
    pending, waiting = tree.pending, 1
    while waiting:
        waiting -= 1
        at, start, size, depth, constants, classes = pending[waiting]
        while True:
            pure, split = is_pure(work, start, size, classes), no_split()
            if not pure and depth < tree.max_depth and size >= tree.min_split:
                sets_fit = set_room >= len(work.right_set)
                split, constants, classes = _find_split(
                    work, search, start, size, classes, constants, sets_fit
                )
            if split.feature < 0:
                break
            other = start + half if start < half else start - half
            column = split.feature * features.stride
            left, start = partition(work, start, size, column, split, other), other
            if split.threshold < 0:
                word = set_word(split.feature, used - at)
                set_words = set_length(features.bins[ix(split.feature)])
                for i in range(set_words):
                    tree.words[used + 2 + i] = work.right_set[i]
            else:
                missing, set_words = int(split.missing_right), 0
                word = threshold_word(
                    split.feature, used - at, split.threshold, missing
                )
            tree.words[ix(at)] = word
            at, depth = used, depth + 1
            used, set_room = used + 2 + set_words, set_room - set_words
            later = (at + 1, start + left, size - left, depth, constants, classes)
            for i in range(len(later)):
                pending[ix(waiting), i] = later[i]
            waiting, size = waiting + 1, left
        if pure and tree.classes:
            leaf = int(work.targets[ix(start)])
        else:
            tree.leaf_rows[ix(leaves), 0], tree.leaf_rows[ix(leaves), 1] = start, size
            leaf, leaves = tree.classes + leaves, leaves + 1
        tree.words[ix(at)] = leaf_word(leaf)
    return used, leaves, set_room < len(tree.words) // 2


@step
def _fill_leaves(work: Workspace, tree: _Tree, values: Floats2D) -> None:
    for leaf in range(len(values)):
        start, size = tree.leaf_rows[leaf, 0], tree.leaf_rows[leaf, 1]
        # Summing differences makes a leaf of equal targets return just that target.
        first = 0.0 if tree.classes else work.targets[ix(start)]
        weight = 0.0
        for i in range(start, start + size):
            w, target = work.weights[ix(i)], work.targets[ix(i)]
            weight += w
            if tree.classes:
                values[leaf, ix(int(target))] += w
            else:
                values[leaf, 0] += w * (target - first)
        for j in range(values.shape[1]):
            values[leaf, j] = first + values[leaf, j] / weight


@kernel
def grow_tree(
    codes: Codes,
    row_stride: int,
    feature_stride: int,
    bins: Ints,
    levels: Ints,
    targets: Floats,
    classes: int,
    rows: Ints,
    weights: Floats,
    feature_ids: Ints,
    max_features: int,
    max_depth: int,
    min_split: int,
    min_leaf: int,
    random_cuts: bool,
    seed: int,
) -> tuple[Ints, Floats2D, bool]:
    """Grow a tree on `rows`, whose weights must be positive.

    Codes that are stored by row must go on for `LANES` items past the last one.
    Returns its words, its leaves' values, and whether any split is by a set.
    `classes` is 0 for regression. Otherwise a leaf's place below `classes` means
    "this class alone", and the values are class shares for the places from there on.
    """
    size, most_bins, unused = len(rows), 0, (1 << 63) - 1
    for feature in feature_ids:
        most_bins = max(most_bins, bins[feature])
        unused &= ~(1 << min(feature, 63))
    work = new_work(
        codes, row_stride, targets, classes, rows, weights, most_bins, min_leaf, seed
    )
    batch = np.empty(LANES, np.int64)
    features = FeatureSet(
        feature_ids.copy(), feature_stride, bins, levels, max_features, batch
    )
    search = _new_search(work, features, classes, most_bins, random_cuts)
    most_leaves = min(size, 1 << min(max_depth, 40))
    # Half of the words are room for sets. Pages that are never written cost nothing.
    tree = _Tree(
        np.empty(2 * (2 * most_leaves + CODES), np.int64),
        np.empty((most_leaves, 2), np.int64),
        np.empty((min(size, max_depth) + 1, 6), np.int64),
        classes,
        max_depth,
        max(min_split, 2 * min_leaf),
    )
    for i, value in enumerate((0, 0, size, 0, unused, classes)):
        tree.pending[0, i] = value
    used, leaves, has_sets = _grow(work, search, tree)
    values = np.zeros((leaves, max(classes, 1)))
    _fill_leaves(work, tree, values)
    return tree.words[:used].copy(), values, has_sets
