"""The best split of a node, from a histogram of each feature that it draws."""

from typing import NamedTuple

import numpy as np

from app.ml.arrays import Floats, Ints
from app.ml.kernels.compiling import ix, lowest_bit, stage, step, summing_step
from app.ml.kernels.growing.node import (
    NO_GAIN,
    FeatureSet,
    NodeSplit,
    TreeNode,
    Workspace,
    draw_batch,
    midpoint,
    no_split,
    number_gain,
    prefetch_row,
    right_weight,
)
from app.ml.kernels.level_sorting import sort_levels
from app.ml.kernels.tree_layout import CODES
from app.ml.kernels.vectors import add_pair

# Large nodes fill this many histograms in one pass. That shares the loads, and lets
# rows that hit the same bin of one feature overlap with work on the others.
_AT_ONCE = 4
_LARGE_NODE = 128
_FEWEST_SUMS = 16_384


class Histograms(NamedTuple):
    sums: Floats  # by bin: weight and target, or each label's weight; zero between uses
    counts: Ints  # rows by bin, kept only for `min_leaf` above 1
    touched: Ints  # a bit for each bin in use
    present: Ints  # the bins in use, in the order to scan them
    keys: Floats
    left_weights: Floats  # by label


@stage
def new_histograms(bins: int, classes: int) -> Histograms:
    return Histograms(
        np.zeros(max(bins * max(2 * _AT_ONCE, classes), _FEWEST_SUMS)),
        np.empty(bins, np.int64),
        np.zeros(CODES // 64, np.int64),
        np.empty(bins + 1, np.int64),
        np.empty(bins),
        np.empty(classes),
    )


@step
def _fill_together(
    work: Workspace,
    sums: Floats,
    node: TreeNode,
    ids: Ints,
    stride: int,
    lane_size: int,
) -> None:
    """Fill a histogram for each of these features, `lane_size` apart."""
    last = len(ids) - 1
    columns = (
        ids[0] * stride,
        ids[min(1, last)] * stride,
        ids[min(2, last)] * stride,
        ids[min(3, last)] * stride,
    )
    # Called twice, so that each loop is compiled for its own kind of node.
    if node.labels:
        _add_rows(work, sums, node, columns, len(ids), lane_size, True)
    else:
        _add_rows(work, sums, node, columns, len(ids), lane_size, False)


@step
def _add_rows(
    work: Workspace,
    sums: Floats,
    node: TreeNode,
    columns: tuple[int, ...],
    count: int,
    lane_size: int,
    by_label: bool,
) -> None:
    for i in range(node.size):
        offset, w = work.offsets[ix(node.start + i)], work.weights[ix(node.start + i)]
        prefetch_row(work, node.start + i, columns[0])
        label, value = (work.labels[i], 0.0) if by_label else (0, work.centred[i])
        for lane, column in enumerate(columns):
            if lane < count:
                code = work.codes[ix(offset + column)]
                if by_label:
                    sums[ix(lane * lane_size + code * node.labels + label)] += w
                else:
                    add_pair(sums, lane * lane_size + 2 * code, w, value)


@summing_step
def _list_filled(own: Histograms, node: TreeNode, sums: Floats, bins: int) -> int:
    found = 0
    for code in range(bins):
        if node.labels:
            weight = 0.0
            for label in range(node.labels):
                weight += sums[ix(code * node.labels + label)]
        else:
            weight = sums[ix(2 * code)]
        own.present[ix(found)] = code
        found += weight != 0
    return found


@step
def _add_row(
    work: Workspace, own: Histograms, node: TreeNode, i: int, column: int
) -> int:
    code = int(np.int64(work.codes[ix(work.offsets[ix(node.start + i)] + column)]))
    w = work.weights[ix(node.start + i)]
    if node.labels:
        own.sums[ix(code * node.labels + work.labels[i])] += w
    else:
        add_pair(own.sums, 2 * code, w, work.centred[i])
    return code


@step
def _list_bits(own: Histograms, word: int, first_code: int, found: int) -> int:
    while word:
        own.present[ix(found)] = first_code + lowest_bit(word)
        found += 1
        word &= word - 1
    return found


@step
def _fill_and_list(
    work: Workspace, own: Histograms, node: TreeNode, column: int, bins: int
) -> int:
    """Fill one histogram, and list its bins in time that follows the node's size."""
    words = 0
    if bins <= 64:
        for i in range(node.size):
            words |= 1 << _add_row(work, own, node, i, column)
        return _list_bits(own, words, 0, 0)
    for i in range(node.size):
        code = _add_row(work, own, node, i, column)
        own.touched[ix(code >> 6)] |= 1 << (code & 63)
        words |= 1 << (code >> 6)
    found = 0
    while words:
        at = lowest_bit(words)
        found = _list_bits(own, own.touched[ix(at)], at << 6, found)
        own.touched[ix(at)] = 0
        words &= words - 1
    return found


@summing_step
def _class_gain(
    work: Workspace, own: Histograms, node: TreeNode
) -> tuple[float, float]:
    """The fall in Gini impurity if `left_weights` go left, and their sum."""
    weight = left_squares = right_squares = 0.0
    for label in range(node.labels):
        left = own.left_weights[label]
        weight += left
        left_squares += left * left
        right_squares += (work.class_weights[label] - left) ** 2
    rest = right_weight(node, weight)
    gain = left_squares / weight + right_squares / rest - node.total / node.weight
    return max(gain, 0.0), weight


@step
def _scan(
    work: Workspace,
    own: Histograms,
    node: TreeNode,
    sums: Floats,
    first: int,
    last: int,
) -> tuple[float, int, float]:
    """The best cut after one of `present[first:last]`: gain, place and left weight."""
    best, place, best_weight = NO_GAIN, first, 0.0
    weight = total = 0.0
    rows = 0
    for label in range(node.labels):
        own.left_weights[label] = 0.0
    for i in range(first, last):
        code = own.present[ix(i)]
        if node.labels:
            for label in range(node.labels):
                own.left_weights[label] += sums[ix(code * node.labels + label)]
            gain, weight = _class_gain(work, own, node)
        else:
            weight += sums[ix(2 * code)]
            total += sums[ix(2 * code + 1)]
            gain = number_gain(node, weight, total)
        if work.min_leaf > 1:
            rows += own.counts[ix(code)]
            if min(rows, node.size - rows) < work.min_leaf:
                continue
        better = gain > best
        place = i if better else place
        best_weight = weight if better else best_weight
        best = gain if better else best
    return best, place, best_weight


@step
def _best_threshold(
    work: Workspace,
    own: Histograms,
    node: TreeNode,
    sums: Floats,
    found: int,
    feature: int,
) -> NodeSplit:
    gain, place, weight = _scan(work, own, node, sums, 0, found - 1)
    # With no missing value here, a later one goes with the majority of rows.
    missing_right = own.present[0] != 0 and 2 * weight < node.weight
    if own.present[0] == 0:
        other_gain, other_place, _ = _scan(work, own, node, sums, 1, found - 1)
        if other_gain > gain:
            gain, place, missing_right = other_gain, other_place, True
    low, high = own.present[ix(place)], own.present[ix(place + 1)]
    return NodeSplit(gain, feature, midpoint(low, high), missing_right)


@step
def _level_means(
    work: Workspace, own: Histograms, node: TreeNode, sums: Floats, found: int
) -> float:
    """Set each level's sort key, and return the gain of parting all the levels."""
    leading = 0
    for label in range(node.labels):
        if work.class_weights[label] > work.class_weights[leading]:
            leading = label
    explained = 0.0
    for i in range(found):
        code = own.present[i]
        if node.labels:
            weight = squares = 0.0
            for label in range(node.labels):
                weight += sums[ix(code * node.labels + label)]
                squares += sums[ix(code * node.labels + label)] ** 2
            total = sums[ix(code * node.labels + leading)]
        else:
            weight, total = sums[ix(2 * code)], sums[ix(2 * code + 1)]
            squares = total * total
        own.keys[ix(code)] = total / weight
        explained += squares / weight
    return explained - (node.total if node.labels else node.total**2) / node.weight


@step
def _best_set(
    work: Workspace,
    own: Histograms,
    node: TreeNode,
    sums: Floats,
    found: int,
    best_gain: float,
) -> float:
    """The gain of the best subset of levels; written to `right_set` if it wins.

    Levels are sorted by mean target and cut once (Fisher 1958). That finds a gain in
    pure noise, so each level beyond the second is penalised by its gain by chance.
    """
    penalty = (found - 2) * node.noise
    if _level_means(work, own, node, sums, found) - penalty <= best_gain:
        return NO_GAIN
    sort_levels(own.present, own.keys, found)
    gain, place, _ = _scan(work, own, node, sums, 0, found - 1)
    if gain < 0 or gain - penalty <= best_gain:
        return NO_GAIN
    # A level that no row here has is likely rare, so it goes with most levels.
    majority_right = 2 * (place + 1) < found
    for word in range(len(work.right_set)):
        work.right_set[word] = -1 if majority_right else 0
    for i in range(found):
        if (i > place) != majority_right:
            code = own.present[i]
            work.right_set[ix(code >> 6)] ^= 1 << (code & 63)
    return gain - penalty


@step
def _count_rows(
    work: Workspace, own: Histograms, node: TreeNode, column: int, found: int
) -> None:
    if work.min_leaf > 1:
        for i in range(found):
            own.counts[ix(own.present[i])] = 0
        for i in range(node.start, node.start + node.size):
            own.counts[work.codes[ix(work.offsets[ix(i)] + column)]] += 1


@step
def _empty(own: Histograms, node: TreeNode, sums: Floats, found: int) -> None:
    for i in range(found):
        code = own.present[i]
        if node.labels:
            for label in range(node.labels):
                sums[ix(code * node.labels + label)] = 0.0
        else:
            sums[ix(2 * code)] = sums[ix(2 * code + 1)] = 0.0


@step
def search_histograms(
    work: Workspace,
    own: Histograms,
    features: FeatureSet,
    node: TreeNode,
    constants: int,
    sets_fit: bool,
) -> tuple[NodeSplit, int]:
    """The best split, and the constant features. Drawing goes on until one varies."""
    best, lane_size = no_split(), len(own.keys) * max(node.labels, 2)
    large = node.size >= max(_LARGE_NODE, len(own.keys) * node.labels >> 2)
    most = min(len(own.sums) // lane_size, _AT_ONCE) if large else 1
    drawn, varies = 0, False
    while drawn < len(features.ids) and (drawn < features.per_split or not varies):
        drawn, taken = draw_batch(work, features, drawn, most, constants)
        if large and taken:
            ids = features.batch[:taken]
            _fill_together(work, own.sums, node, ids, features.stride, lane_size)
        for lane in range(taken):
            feature, sums = features.batch[lane], own.sums[lane * lane_size :]
            column, bins = feature * features.stride, features.bins[ix(feature)]
            if large:
                found = _list_filled(own, node, sums, bins)
            else:
                found = _fill_and_list(work, own, node, column, bins)
            if found > 1:
                varies = True
                _count_rows(work, own, node, column, found)
                split = _best_threshold(work, own, node, sums, found, feature)
                best = split if split.gain > best.gain else best
                if (
                    sets_fit
                    and features.levels[ix(feature)] >= 0
                    and 2 < found < node.size
                ):
                    gain = _best_set(work, own, node, sums, found, best.gain)
                    best = (
                        best if gain == NO_GAIN else NodeSplit(gain, feature, -1, False)
                    )
            elif feature < 63:
                constants |= 1 << feature
            _empty(own, node, sums, found)
        # Nothing beats a perfect split, and many small nodes have one.
        if best.gain >= node.impurity * (1 - 1e-12):
            break
    return best, constants
