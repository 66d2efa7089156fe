"""The one tree grower: classes or numbers, weights, missing values and categories.

It grows depth first. A node's rows are a range of one half of a double buffer, and a
split moves them to the same range of the other half, left child first.

Two classes split just as a 0/1 number does (Gini is twice the variance), so a node
with at most two classes takes the regression path, whose bins hold two sums. Other
nodes renumber the classes that they have, so that bins are no wider than need be.

These functions stay in one file because Numba's cache misses edits to any other.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.ml.kernels.compiling import (
    Codes,
    Floats,
    Floats2D,
    Ints,
    ix,
    kernel,
    lowest_bit,
    step,
    summing_step,
)
from app.ml.kernels.lanes import GROUP, ROW, add_if_left, widen_ranges
from app.ml.kernels.layout import (
    CODES,
    JUMP_SHIFT,
    MISSING_SHIFT,
    SET_SHIFT,
    TEST_SHIFT,
)

# Large nodes fill this many histograms in one pass. That shares the loads, and lets
# rows that hit the same bin of one feature overlap with work on the others.
_LANES = 4
_LARGE_NODE = 128
_CONSTANT = -2.0
_NO_SPLIT = -1.0


class _Work(NamedTuple):
    codes: Codes  # flat: a row's offset plus a feature's gives its code
    offsets: Ints  # these three are the double buffer
    weights: Floats
    targets: Floats
    centred: Floats  # the node's weighted targets, less its first one
    labels: Ints  # the node's classes, renumbered
    gathered: Codes  # these four are for random cuts; see `lanes`
    ranges: Codes
    cuts: Codes
    left_sums: Floats
    label_of: Ints  # by class: its number in this node, or -1
    class_weights: Floats  # by label
    left_weights: Floats  # by label
    sums: Floats  # the histograms; all zero between uses
    counts: Ints  # rows by bin, kept only for `min_leaf` above 1
    touched: Ints  # a bit for each bin in use
    present: Ints  # the bins in use, in the order to scan them
    keys: Floats
    right_set: Ints  # of the best split so far, if it is a set
    random: NDArray[np.uint64]
    min_leaf: int


class _Node(NamedTuple):
    start: int
    size: int
    labels: int  # 0 on the regression path
    weight: float
    total: float  # the sum of `centred`, or of the squared class weights
    impurity: float  # the gain of a perfect split
    noise: float  # the gain that one degree of freedom brings by chance


class _Split(NamedTuple):
    gain: float
    threshold: int  # the highest code that goes left; -1 for `right_set`
    missing_right: bool


@step
def _below(work: _Work, bound: int) -> int:
    """A random number under `bound`, from the top bits of a linear congruence."""
    state = work.random[0] * ix(6364136223846793005) + ix(1442695040888963407)
    work.random[0] = state
    return int(np.int64(state >> ix(33)) * bound >> 31)


@summing_step
def _survey_numbers(work: _Work, start: int, size: int, as_classes: bool) -> _Node:
    first = work.targets[ix(start)]
    weight = total = squares = squared_weights = 0.0
    for i in range(size):
        w, value = work.weights[ix(start + i)], work.targets[ix(start + i)] - first
        if as_classes:
            value = 1.0 if value != 0 else 0.0
        work.centred[i] = w * value
        weight += w
        total += w * value
        squares += w * value * value
        squared_weights += w * w
    impurity = squares - total * total / weight
    noise = impurity * squared_weights / weight**2
    return _Node(start, size, 0, weight, total, impurity, noise)


@step
def _survey_classes(work: _Work, start: int, size: int) -> _Node:
    labels = 0
    squared_weights = 0.0
    for i in range(size):
        target, w = ix(work.targets[ix(start + i)]), work.weights[ix(start + i)]
        label = work.label_of[target]
        if label < 0:
            label = work.label_of[target] = labels
            work.class_weights[ix(label)] = 0.0
            labels += 1
        work.labels[i] = label
        work.class_weights[ix(label)] += w
        squared_weights += w * w
    for target in range(len(work.label_of)):
        work.label_of[target] = -1
    weight = total = 0.0
    for label in range(labels):
        weight += work.class_weights[label]
        total += work.class_weights[label] ** 2
    impurity = weight - total / weight
    noise = impurity * squared_weights / weight**2
    return _Node(start, size, labels, weight, total, impurity, noise)


@step
def _is_pure(work: _Work, start: int, size: int) -> bool:
    i = 1
    while i < size and work.targets[ix(start + i)] == work.targets[ix(start)]:
        i += 1
    return i == size


@step
def _fill_lanes(work: _Work, node: _Node, columns: Ints, lane_size: int) -> None:
    for i in range(node.size):
        offset, w = work.offsets[ix(node.start + i)], work.weights[ix(node.start + i)]
        value = work.centred[i]
        for lane in range(_LANES):
            if lane < len(columns):
                at = lane * lane_size + 2 * work.codes[ix(offset + columns[lane])]
                work.sums[ix(at)] += w
                work.sums[ix(at + 1)] += value


@step
def _list_filled(work: _Work, sums: Floats, bins: int) -> int:
    found = 0
    for code in range(bins):
        work.present[ix(found)] = code
        found += sums[ix(2 * code)] != 0
    return found


@step
def _add_row(work: _Work, node: _Node, i: int, column: int) -> int:
    code = int(np.int64(work.codes[ix(work.offsets[ix(node.start + i)] + column)]))
    w = work.weights[ix(node.start + i)]
    if node.labels:
        work.sums[ix(code * node.labels + work.labels[i])] += w
    else:
        work.sums[ix(2 * code)] += w
        work.sums[ix(2 * code + 1)] += work.centred[i]
    return code


@step
def _list_bits(work: _Work, word: int, first_code: int, found: int) -> int:
    while word:
        work.present[ix(found)] = first_code + lowest_bit(word)
        found += 1
        word &= word - 1
    return found


@step
def _fill_and_list(work: _Work, node: _Node, column: int, bins: int) -> int:
    """Fill one histogram, and list its bins in time that follows the node's size."""
    words = 0
    if bins <= 64:
        for i in range(node.size):
            words |= 1 << _add_row(work, node, i, column)
        return _list_bits(work, words, 0, 0)
    for i in range(node.size):
        code = _add_row(work, node, i, column)
        work.touched[ix(code >> 6)] |= 1 << (code & 63)
        words |= 1 << (code >> 6)
    found = 0
    while words:
        at = lowest_bit(words)
        found = _list_bits(work, work.touched[ix(at)], at << 6, found)
        work.touched[ix(at)] = 0
        words &= words - 1
    return found


@summing_step
def _class_gain(work: _Work, node: _Node) -> tuple[float, float]:
    """The fall in Gini impurity if `left_weights` go left, and their sum."""
    weight = left_squares = right_squares = 0.0
    for label in range(node.labels):
        left = work.left_weights[label]
        weight += left
        left_squares += left * left
        right_squares += (work.class_weights[label] - left) ** 2
    rest = max(node.weight - weight, node.weight * 1e-14)
    gain = left_squares / weight + right_squares / rest - node.total / node.weight
    return max(gain, 0.0), weight


@step
def _number_gain(node: _Node, weight: float, total: float) -> float:
    """The fall in squared error if this much weight and target go left."""
    # The floor is for weights so uneven that the right side rounds to nothing.
    rest = max(node.weight - weight, node.weight * 1e-14)
    return (total * node.weight - node.total * weight) ** 2 / (
        weight * rest * node.weight
    )


@step
def _scan(
    work: _Work, node: _Node, sums: Floats, first: int, last: int
) -> tuple[float, int, float]:
    """The best cut after one of `present[first:last]`: gain, place and left weight."""
    best, place, best_weight = _NO_SPLIT, first, 0.0
    weight = total = 0.0
    rows = 0
    for label in range(node.labels):
        work.left_weights[label] = 0.0
    for i in range(first, last):
        code = work.present[ix(i)]
        if node.labels:
            for label in range(node.labels):
                work.left_weights[label] += sums[ix(code * node.labels + label)]
            gain, weight = _class_gain(work, node)
        else:
            weight += sums[ix(2 * code)]
            total += sums[ix(2 * code + 1)]
            gain = _number_gain(node, weight, total)
        if work.min_leaf > 1:
            rows += work.counts[ix(code)]
            if min(rows, node.size - rows) < work.min_leaf:
                continue
        better = gain > best
        place = i if better else place
        best_weight = weight if better else best_weight
        best = gain if better else best
    return best, place, best_weight


@step
def _best_threshold(work: _Work, node: _Node, sums: Floats, found: int) -> _Split:
    gain, place, weight = _scan(work, node, sums, 0, found - 1)
    # With no missing value here, one that comes later follows the crowd.
    missing_right = work.present[0] != 0 and 2 * weight < node.weight
    if work.present[0] == 0:
        other_gain, other_place, _ = _scan(work, node, sums, 1, found - 1)
        if other_gain > gain:
            gain, place, missing_right = other_gain, other_place, True
    low, high = work.present[ix(place)], work.present[ix(place + 1)]
    return _Split(gain, (low + high - 1) >> 1 if low else 0, missing_right)


@step
def _rate_levels(work: _Work, node: _Node, sums: Floats, found: int) -> float:
    """Set each level's sort key, and return the gain of parting all the levels."""
    leading = 0
    for label in range(node.labels):
        if work.class_weights[label] > work.class_weights[leading]:
            leading = label
    explained = 0.0
    for i in range(found):
        code = work.present[i]
        if node.labels:
            weight = squares = 0.0
            for label in range(node.labels):
                weight += sums[ix(code * node.labels + label)]
                squares += sums[ix(code * node.labels + label)] ** 2
            total = sums[ix(code * node.labels + leading)]
        else:
            weight, total = sums[ix(2 * code)], sums[ix(2 * code + 1)]
            squares = total * total
        work.keys[ix(code)] = total / weight
        explained += squares / weight
    return explained - (node.total if node.labels else node.total**2) / node.weight


@step
def _sort_levels(work: _Work, found: int) -> None:
    """Shell sort, which needs no memory."""
    gap = 1
    while gap < found // 3:
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, found):
            code, j = work.present[ix(i)], i
            key = work.keys[ix(code)]
            while j >= gap and work.keys[ix(work.present[ix(j - gap)])] > key:
                work.present[ix(j)] = work.present[ix(j - gap)]
                j -= gap
            work.present[ix(j)] = code
        gap //= 3


@step
def _best_set(
    work: _Work, node: _Node, sums: Floats, found: int, rival: float
) -> float:
    """The gain of the best subset of levels; written to `right_set` if it wins.

    Free choice among many levels finds a gain in pure noise, so each level beyond
    the second is charged what it would bring by chance.
    """
    charge = (found - 2) * node.noise
    if _rate_levels(work, node, sums, found) - charge <= rival:
        return _NO_SPLIT
    _sort_levels(work, found)
    gain, place, weight = _scan(work, node, sums, 0, found - 1)
    if gain < 0 or gain - charge <= rival:
        return _NO_SPLIT
    # Levels that this node has not seen follow the crowd.
    crowd_right = 2 * weight < node.weight
    for word in range(len(work.right_set)):
        work.right_set[word] = -1 if crowd_right else 0
    for i in range(found):
        if (i > place) != crowd_right:
            code = work.present[i]
            work.right_set[ix(code >> 6)] ^= 1 << (code & 63)
    return gain - charge


@step
def _best_split(
    work: _Work,
    node: _Node,
    sums: Floats,
    column: int,
    found: int,
    may_use_set: bool,
    rival: float,
) -> _Split:
    """Search a filled histogram, and leave it empty."""
    split = _Split(_CONSTANT, 0, False)
    if found > 1:
        if work.min_leaf > 1:
            for i in range(found):
                work.counts[ix(work.present[i])] = 0
            for i in range(node.start, node.start + node.size):
                work.counts[work.codes[ix(work.offsets[ix(i)] + column)]] += 1
        split = _best_threshold(work, node, sums, found)
        if may_use_set and found > 2 and node.size > found:
            gain = _best_set(work, node, sums, found, max(rival, split.gain))
            if gain != _NO_SPLIT:
                split = _Split(gain, -1, False)
    for i in range(found):
        code = work.present[i]
        if node.labels:
            for label in range(node.labels):
                sums[ix(code * node.labels + label)] = 0.0
        else:
            sums[ix(2 * code)] = sums[ix(2 * code + 1)] = 0.0
    return split


@step
def _draw_cuts(work: _Work, node: _Node, columns: Ints) -> None:
    """Gather these features' codes, a `ROW` to each row, and draw a cut for each."""
    for first in range(0, len(columns), GROUP):
        last = len(columns) - 1
        a, b = columns[ix(first)], columns[ix(min(first + 1, last))]
        c, d = columns[ix(min(first + 2, last))], columns[ix(min(first + 3, last))]
        for i in range(node.size):
            offset, at = work.offsets[ix(node.start + i)], i * ROW + first
            for lane, column in enumerate((a, b, c, d)):
                work.gathered[ix(at + lane)] = work.codes[ix(offset + column)]
    for lane in range(ROW):
        work.ranges[lane] = work.ranges[2 * ROW + lane] = CODES
        work.ranges[ROW + lane] = 0
    for i in range(node.size):
        widen_ranges(work.gathered, i * ROW, work.ranges)
    for lane in range(len(columns)):
        highest = int(np.int64(work.ranges[ROW + lane]))
        lowest_known = int(np.int64(work.ranges[2 * ROW + lane])) + 1
        threshold = missing = 0
        if lowest_known < highest:
            threshold = lowest_known + _below(work, highest - lowest_known)
            missing = _below(work, 2) if work.ranges[lane] == 0 else 0
        work.cuts[lane], work.cuts[ROW + lane] = missing, threshold - missing


@step
def _sum_left_of_cuts(work: _Work, node: _Node, lanes: int) -> None:
    """`left_sums` gets `ROW`s: the rows, then the weight and total or each label's."""
    codes, cuts, sums = work.gathered, work.cuts, work.left_sums
    for place in range((1 + max(node.labels, 2)) * ROW):
        sums[place] = 0.0
    for i in range(node.size):
        w, value = work.weights[ix(node.start + i)], work.centred[i]
        to = (1 + work.labels[i]) * ROW if node.labels else ROW
        for lane in range(0, lanes, GROUP):
            at = i * ROW + lane
            add_if_left(codes, at, cuts, lane, sums, to + lane, w)
            if not node.labels:
                add_if_left(codes, at, cuts, lane, sums, 2 * ROW + lane, value)
            if work.min_leaf > 1:
                add_if_left(codes, at, cuts, lane, sums, lane, 1.0)


@step
def _drawn_split(work: _Work, node: _Node, lane: int) -> _Split:
    lowest, sums = work.ranges[ix(lane)], work.left_sums[lane:]
    if lowest == work.ranges[ix(ROW + lane)]:
        return _Split(_CONSTANT, 0, False)
    if node.labels:
        for label in range(node.labels):
            work.left_weights[label] = sums[ix((1 + label) * ROW)]
        gain, weight = _class_gain(work, node)
    else:
        weight = sums[ROW]
        gain = _number_gain(node, weight, sums[2 * ROW])
    if work.min_leaf > 1 and min(sums[0], node.size - sums[0]) < work.min_leaf:
        gain = _NO_SPLIT
    missing = int(np.int64(work.cuts[ix(lane)]))
    threshold = int(np.int64(work.cuts[ix(ROW + lane)])) + missing
    missing_right = missing > 0 if lowest == 0 else 2 * weight < node.weight
    return _Split(gain, threshold, missing_right)


@step
def _partition(work: _Work, node: _Node, column: int, split: _Split, to: int) -> int:
    """Move the node's rows to the range at `to`, and count those that go left."""
    left, right = to, to + node.size - 1
    missing = int(split.missing_right)
    for i in range(node.start, node.start + node.size):
        offset = work.offsets[ix(i)]
        code = np.int64(work.codes[ix(offset + column)])
        if split.threshold < 0:
            goes_right = work.right_set[ix(code >> 6)] >> (code & 63) & 1
        else:
            goes_right = int(ix(code - missing) > ix(split.threshold - missing))
        at = ix(left + (right - left & -goes_right))
        work.offsets[at] = offset
        work.weights[at] = work.weights[ix(i)]
        work.targets[at] = work.targets[ix(i)]
        left += 1 - goes_right
        right -= goes_right
    return left - to


class _Features(NamedTuple):
    order: Ints  # places in the arrays below, reshuffled at each node
    ids: Ints
    columns: Ints  # each one's offset in `codes`
    bins: Ints
    levels: Ints
    batch: Ints  # the places being searched together
    batch_columns: Ints
    per_split: int
    random_cuts: bool


@step
def _search(
    work: _Work, features: _Features, node: _Node, constants: int, sets_fit: bool
) -> tuple[_Split, int, int]:
    """The node's best split, its feature's place, and the constant features.

    `constants` has a bit for each of the first 63 features that is known to be
    constant here. As in scikit-learn, such a feature uses up a draw, but drawing
    goes on until some feature varies.
    """
    best, best_place = _Split(_NO_SPLIT, 0, False), -1
    total, lane_size = len(features.order), len(work.sums) // _LANES
    large = node.size >= _LARGE_NODE and not node.labels and not features.random_cuts
    at_once = ROW if features.random_cuts else _LANES if large else 1
    at_once = 1 if node.size == 2 else at_once  # Any feature that varies will do.
    drawn, varies = 0, False
    while drawn < total and (drawn < features.per_split or not varies):
        wanted, taken = max(features.per_split, drawn + 1), 0
        while drawn < wanted and taken < at_once:
            pick = ix(drawn + _below(work, total - drawn))
            place = features.order[pick]
            features.order[pick] = features.order[ix(drawn)]
            features.order[ix(drawn)] = place
            drawn += 1
            features.batch[ix(taken)] = place
            features.batch_columns[ix(taken)] = features.columns[ix(place)]
            taken += 1 - (constants >> min(place, 63) & 1)
        if large and taken:
            _fill_lanes(work, node, features.batch_columns[:taken], lane_size)
        elif features.random_cuts and taken:
            _draw_cuts(work, node, features.batch_columns[:taken])
            _sum_left_of_cuts(work, node, taken)
        for lane in range(taken):
            place, column = features.batch[lane], features.batch_columns[lane]
            if features.random_cuts:
                split = _drawn_split(work, node, lane)
            else:
                sums, bins = work.sums[lane * lane_size :], features.bins[ix(place)]
                if large:
                    found = _list_filled(work, sums, bins)
                else:
                    found = _fill_and_list(work, node, column, bins)
                as_set = sets_fit and features.levels[ix(place)] >= 0
                split = _best_split(work, node, sums, column, found, as_set, best.gain)
            if split.gain != _CONSTANT:
                varies = True
            elif place < 63:
                constants |= 1 << place
            if split.gain > best.gain:
                best, best_place = split, place
        # Nothing beats a perfect split, and most small nodes have one.
        if best.gain >= node.impurity * (1 - 1e-12):
            break
    return best, best_place, constants


class _Tree(NamedTuple):
    words: Ints
    leaf_rows: NDArray[np.int64]  # start and size, for each leaf that needs values
    pending: NDArray[np.int64]  # word, start, size, depth, constants, classes
    classes: int
    max_depth: int
    min_split: int


@step
def _grow(work: _Work, features: _Features, tree: _Tree) -> tuple[int, int, bool]:
    """Fill in the tree: its words, the leaves that need values, whether it has sets."""
    half = len(work.offsets) // 2
    used, leaves, set_room = 1, 0, len(tree.words) // 2
    pending, waiting = tree.pending, 1
    while waiting:
        waiting -= 1
        at, start, size, depth, constants, classes = pending[waiting]
        while True:
            pure, place = _is_pure(work, start, size), -1
            if not pure and depth < tree.max_depth and size >= tree.min_split:
                if classes > 2:
                    node = _survey_classes(work, start, size)
                    classes = node.labels
                if classes <= 2:
                    node = _survey_numbers(work, start, size, classes > 0)
                sets_fit = set_room >= len(work.right_set)
                split, place, constants = _search(
                    work, features, node, constants, sets_fit
                )
            if place < 0:
                break
            start += half if start < half else -half
            left = _partition(work, node, features.columns[ix(place)], split, start)
            word = features.ids[ix(place)] | used - at << JUMP_SHIFT
            if split.threshold < 0:
                word |= 1 << SET_SHIFT
                set_words = features.bins[ix(place)] + 63 >> 6
                for i in range(set_words):
                    tree.words[used + 2 + i] = work.right_set[i]
            else:
                missing, set_words = int(split.missing_right), 0
                word |= missing << MISSING_SHIFT
                word |= split.threshold - missing << TEST_SHIFT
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
        tree.words[ix(at)] = CODES + leaf << TEST_SHIFT
    return used, leaves, set_room < len(tree.words) // 2


@step
def _fill_leaves(work: _Work, tree: _Tree, values: Floats2D) -> None:
    for leaf in range(len(values)):
        start, size = tree.leaf_rows[leaf, 0], tree.leaf_rows[leaf, 1]
        # Summing differences makes a leaf of equal targets return just that target.
        first = 0.0 if tree.classes else work.targets[ix(start)]
        weight = 0.0
        for i in range(start, start + size):
            w, target = work.weights[ix(i)], work.targets[ix(i)]
            weight += w
            if tree.classes:
                values[leaf, ix(target)] += w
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

    Returns its words, its leaves' values, and whether any split is by a set.
    `classes` is 0 for regression. Otherwise a leaf's place below `classes` means
    "this class alone", and the values are class shares for the places from there on.
    """
    size, most_bins = len(rows), bins[feature_ids].max()
    work = _Work(
        codes,
        np.empty(2 * size, np.int64),
        np.empty(2 * size),
        np.empty(2 * size),
        np.empty(size),
        np.empty(size if classes > 2 else 0, np.int64),
        np.empty(size * ROW if random_cuts else 0, np.uint16),
        np.empty(3 * ROW, np.uint16),
        np.zeros(2 * ROW, np.uint16),
        np.empty((3 + classes) * ROW),
        np.full(classes, -1),
        np.empty(classes),
        np.empty(classes),
        np.zeros(most_bins * max(2 * _LANES, classes)),
        np.empty(most_bins, np.int64),
        np.zeros(CODES // 64, np.int64),
        np.empty(most_bins + 1, np.int64),
        np.empty(most_bins),
        np.empty(most_bins + 63 >> 6, np.int64),
        np.full(1, seed, np.uint64),
        min_leaf,
    )
    for i in range(size):
        work.offsets[i] = rows[i] * row_stride
        work.weights[i] = weights[i]
        work.targets[i] = targets[ix(rows[i])]
    features = _Features(
        np.arange(len(feature_ids)),
        feature_ids,
        feature_ids * feature_stride,
        bins[feature_ids],
        levels[feature_ids],
        np.empty(ROW, np.int64),
        np.empty(ROW, np.int64),
        max_features,
        random_cuts,
    )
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
    for i, value in enumerate((0, 0, size, 0, 0, classes)):
        tree.pending[0, i] = value
    used, leaves, has_sets = _grow(work, features, tree)
    values = np.zeros((leaves, max(classes, 1)))
    _fill_leaves(work, tree, values)
    return tree.words[:used].copy(), values, has_sets
