"""A node's rows, what they add up to, and what a split of them gains.

The rows are a range of one half of a double buffer, and a split moves them to the same
range of the other half, left child first. Rows of one class stay side by side.

Two classes split just as a 0/1 number does (Gini is twice the variance), so a node
with at most two classes takes the regression path, which keeps two sums. Other nodes
renumber the classes that they have, so that they keep no more sums than need be.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.ml.arrays import Codes, Floats, Ints
from app.ml.kernels.compiling import ix, stage, step, summing_step
from app.ml.kernels.tree_layout import (
    set_length,
)
from app.ml.kernels.vectors import Vector, prefetch

NO_GAIN = -1.0
AHEAD = 24  # `offsets` goes on for this many rows past the double buffer


class Workspace(NamedTuple):
    codes: Codes  # flat: a row's offset plus a feature's gives its code
    offsets: Ints  # these three are the double buffer
    weights: Floats
    targets: Floats
    centred: Floats  # the node's weighted targets, less its first one
    labels: Ints  # the node's classes, renumbered
    class_weights: Floats  # by label
    right_set: Ints  # of the best split so far, if it is a set
    random: NDArray[np.uint64]
    min_leaf: int
    is_weighted: bool  # if not, both halves of `weights` hold ones throughout


class FeatureSet(NamedTuple):
    ids: Ints  # those that the tree may use, reshuffled at each node
    stride: int  # from one's offset in `codes` to the next one's
    bins: Ints  # these two are by id
    levels: Ints
    per_split: int
    batch: Ints  # the ids being searched together


class TreeNode(NamedTuple):
    start: int
    size: int
    labels: int  # 0 on the regression path; `simd_splitter` asks only if it is
    weight: float
    total: float  # the sum of `centred`, or of the squared class weights
    impurity: float  # the gain of a perfect split
    noise: float  # the gain that one degree of freedom brings by chance


class NodeSplit(NamedTuple):
    gain: float  # in units of the search that found it: compare only within one
    feature: int
    threshold: int  # the highest code that goes left; -1 for `right_set`
    missing_right: bool


@stage
def new_work(
    codes: Codes,
    row_stride: int,
    targets: Floats,
    classes: int,
    rows: Ints,
    weights: Floats,
    most_bins: int,
    min_leaf: int,
    seed: int,
) -> Workspace:
    """With the root's rows in the first half of the buffer."""
    size = len(rows)
    is_weighted = False
    for i in range(size):
        is_weighted |= weights[i] != 1
    work = Workspace(
        codes,
        np.empty(2 * size + AHEAD, np.int64),
        np.empty(2 * size) if is_weighted else np.ones(2 * size),
        np.empty(2 * size),
        np.empty(size),
        np.empty(size if classes > 2 else 0, np.int64),
        np.empty(classes),
        np.empty(set_length(most_bins), np.int64),
        np.full(1, seed, np.uint64),
        min_leaf,
        is_weighted,
    )
    places = np.zeros(classes + 1, np.int64)  # of each class's next row
    if classes:
        for row in rows:
            places[ix(int(targets[ix(row)]) + 1)] += 1
        for label in range(classes):
            places[label + 1] += places[label]
    for i in range(size):
        at, target = i, targets[ix(rows[i])]
        if classes:
            at = places[ix(int(target))]
            places[ix(int(target))] += 1
        work.offsets[ix(at)] = rows[i] * row_stride
        work.weights[ix(at)], work.targets[ix(at)] = weights[i], target
    return work


@step
def no_split() -> NodeSplit:
    return NodeSplit(NO_GAIN, -1, 0, False)


@step
def random_below(work: Workspace, bound: int) -> int:
    """A random number under `bound`, from a linear congruential generator."""
    state = work.random[0] * ix(6364136223846793005) + ix(1442695040888963407)
    work.random[0] = state
    return int(np.int64(state >> ix(33)) * bound >> 31)


@summing_step
def summarise_numbers(work: Workspace, start: int, size: int) -> TreeNode:
    first = work.targets[ix(start)]
    weight = total = squares = squared_weights = 0.0
    for i in range(size):
        w, value = work.weights[ix(start + i)], work.targets[ix(start + i)] - first
        work.centred[i] = w * value
        weight += w
        total += w * value
        squares += w * value * value
        squared_weights += w * w
    impurity = squares - total * total / weight
    noise = impurity * squared_weights / weight**2
    return TreeNode(start, size, 0, weight, total, impurity, noise)


@step
def summarise_classes(work: Workspace, start: int, size: int) -> TreeNode:
    labels = i = 0
    squared_weights = 0.0
    while i < size:
        target, weight = work.targets[ix(start + i)], 0.0
        while i < size and work.targets[ix(start + i)] == target:
            w, work.labels[i] = work.weights[ix(start + i)], labels
            weight, squared_weights, i = weight + w, squared_weights + w * w, i + 1
        work.class_weights[ix(labels)] = weight
        labels += 1
    weight = total = 0.0
    for label in range(labels):
        weight += work.class_weights[label]
        total += work.class_weights[label] ** 2
    impurity = weight - total / weight
    noise = impurity * squared_weights / weight**2
    return TreeNode(start, size, labels, weight, total, impurity, noise)


@step
def is_pure(work: Workspace, start: int, size: int, classes: int) -> bool:
    first, last = work.targets[ix(start)], start + size - 1
    if not classes:
        while last > start and work.targets[ix(last)] == first:
            last -= 1
    return bool(work.targets[ix(last)] == first)


@step
def prefetch_row(work: Workspace, place: int, column: int) -> None:
    """A node's rows lie scattered, so ask early for one that comes after this."""
    prefetch(work.codes, work.offsets[ix(place + AHEAD)] + column)


@step
def draw_batch(
    work: Workspace, features: FeatureSet, drawn: int, most: int, constants: int
) -> tuple[int, int]:
    """Put up to `most` further features in `batch`. Gives the draws, and its length.

    `constants` has a bit for each of the first 63 features that is known to be
    constant here. As in scikit-learn, such a feature uses up a draw.
    """
    ids, wanted, taken = features.ids, max(features.per_split, drawn + 1), 0
    while drawn < wanted and taken < most:
        pick = ix(drawn + random_below(work, len(ids) - drawn))
        feature = ids[pick]
        ids[pick] = ids[ix(drawn)]
        ids[ix(drawn)] = features.batch[ix(taken)] = feature
        drawn += 1
        taken += 1 - (constants >> min(feature, 63) & 1)
    return drawn, taken


@step
def number_gain(node: TreeNode, weight: Vector, total: Vector) -> Vector:
    """The fall in squared error if this much weight and target go left."""
    excess = total * node.weight - node.total * weight
    return excess * excess / (weight * right_weight(node, weight) * node.weight)


@step
def right_weight(node: TreeNode, weight: Vector) -> Vector:
    # The floor is for weights so uneven that the right side rounds to nothing.
    return max(node.weight - weight, node.weight * 1e-14)


@step
def midpoint(low: int, high: int) -> int:
    """The threshold midway between two neighbouring codes."""
    return (low + high - 1) >> 1 if low else 0


@step
def partition(
    work: Workspace, start: int, size: int, column: int, split: NodeSplit, to: int
) -> int:
    """Move the node's rows to the range at `to`, and count those that go left."""
    left, right = to, to + size - 1
    missing = int(split.missing_right)
    for i in range(start, start + size):
        offset = work.offsets[ix(i)]
        prefetch_row(work, i, column)
        code = np.int64(work.codes[ix(offset + column)])
        if split.threshold < 0:
            goes_right = work.right_set[ix(code >> 6)] >> (code & 63) & 1
        else:
            goes_right = int(ix(code - missing) > ix(split.threshold - missing))
        at = ix(left + (right - left & -goes_right))
        work.offsets[at] = offset
        if work.is_weighted:
            work.weights[at] = work.weights[ix(i)]
        work.targets[at] = work.targets[ix(i)]
        left += 1 - goes_right
        right -= goes_right
    return left - to
