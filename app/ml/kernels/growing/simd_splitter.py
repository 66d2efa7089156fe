"""Split search in sixteen features at once (SIMD), with a row's codes in one vector.

One pass over a node's rows gives the gain of one threshold in each feature. For extra
trees that threshold is random. A tiny node tries each of its rows' codes in turn, which
costs less than building histograms.
"""

from typing import Any, NamedTuple

import numpy as np

from app.ml.arrays import Codes, Ints
from app.ml.kernels.compiling import bit_count, ix, lowest_bit, stage, step, subroutine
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
    random_below,
)
from app.ml.kernels.tree_layout import CODES
from app.ml.kernels.vectors import (
    LANES,
    Vector,
    bits_of,
    broadcast,
    convert,
    lane,
    largest,
    load,
    mask_of,
    share_of,
    where,
)

_ALL = (1 << LANES) - 1
_DRAWS = 1024
_SINGLE = np.float32(0)
# Gains that differ by less are taken for one, as rounding may be all that parts them.
_NEARLY = 1 - 1e-6


class Lanes(NamedTuple):
    draws: Codes  # random bits, to take a vector of from any place
    gathered: Codes  # from a table that is stored by column: a vector for each row
    gathered_offsets: Ints


class _Block(NamedTuple):
    """Row i of a node has its vector at `codes[offsets[i] + first]`."""

    codes: Codes
    offsets: Ints
    first: int


class _Ranges(NamedTuple):
    lowest: Vector
    lowest_known: Vector
    highest: Vector


class _Cuts(NamedTuple):
    """A code goes left if `code - missing <= limit`, as in `tree_layout`."""

    missing: Vector
    limit: Vector


@stage
def new_lanes(work: Workspace, gathered_rows: int) -> Lanes:
    draws = np.empty(_DRAWS + LANES, np.uint16)
    for i in range(len(draws)):
        draws[i] = random_below(work, 1 << 16)
    gathered = np.zeros(gathered_rows * LANES, np.uint16)
    offsets = np.empty(gathered_rows, np.int64)
    for i in range(gathered_rows):
        offsets[i] = i * LANES
    return Lanes(draws, gathered, offsets)


@step
def _row(block: _Block, i: int) -> Vector:
    return load(block.codes, block.offsets[ix(i)] + block.first)


@step
def _ranges(block: _Block, node: TreeNode) -> _Ranges:
    lowest = highest = _row(block, 0)
    below_known = lowest - 1  # A missing code wraps around to the top.
    for i in range(1, node.size):
        codes = _row(block, i)
        lowest, highest = min(lowest, codes), max(highest, codes)
        below_known = min(below_known, codes - 1)
    return _Ranges(lowest, below_known + 1, highest)


@step
def _gains(
    work: Workspace, block: _Block, node: TreeNode, cuts: _Cuts
) -> tuple[Vector, Vector]:
    """The share of the impurity that each cut removes; its right less left weight."""
    if node.size == 2:  # Any cut that parts the two is perfect.
        excess = work.weights[ix(node.start + 1)] - work.weights[ix(node.start)]
        right_excess = where(_goes_left(block, 0, cuts), np.float32(excess), -excess)
        gain = broadcast(np.float32(1))
    elif node.labels:
        gain, right_excess = _gini_gains(work, block, node, cuts)
    else:
        gain, right_excess = _variance_gains(work, block, node, cuts)
    if work.min_leaf > 1:
        rows = broadcast(np.uint32(0))
        for i in range(node.size):
            rows += where(_goes_left(block, i, cuts), np.uint32(1), 0)
        gain = where(min(rows, node.size - rows) < work.min_leaf, NO_GAIN, gain)
    return gain, right_excess


@step
def _variance_gains(
    work: Workspace, block: _Block, node: TreeNode, cuts: _Cuts
) -> tuple[Vector, Vector]:
    weight = total = broadcast(0.0)
    if _can_count(work, node):
        rows = broadcast(np.uint16(0))
        for i in range(node.size):
            is_left = _goes_left(block, i, cuts)
            rows += where(is_left, np.uint16(1), 0)
            total += where(is_left, work.centred[i], 0.0)
        weight = convert(rows, 0.0)
    else:
        for i in range(node.size):
            is_left = _goes_left(block, i, cuts)
            weight += where(is_left, work.weights[ix(node.start + i)], 0.0)
            total += where(is_left, work.centred[i], 0.0)
    gain = number_gain(node, weight, total) * (1 / max(node.impurity, 1e-300))
    return convert(gain, _SINGLE), convert(node.weight - 2 * weight, _SINGLE)


@step
def _gini_gains(
    work: Workspace, block: _Block, node: TreeNode, cuts: _Cuts
) -> tuple[Vector, Vector]:
    """Gini impurity is the weight of the pairs of unlike rows over that of the rows.

    So written, it is all sums of positive terms, which float32 is exact enough for.
    """
    left = right = left_pairs = right_pairs = broadcast(np.float32(0))
    whole = pairs = np.float32(0)
    i = 0
    while i < node.size:
        own_left, own, i = _sum_class(work, block, node, cuts, i)
        own_right = own - own_left
        left_pairs, left = left_pairs + left * own_left, left + own_left
        right_pairs, right = right_pairs + right * own_right, right + own_right
        pairs, whole = pairs + whole * own, whole + own
    remains = left_pairs / left + right_pairs / max(right, 1e-30)
    return max(1 - remains * (whole / pairs), 0.0), right - left


@step
def _sum_class(
    work: Workspace, block: _Block, node: TreeNode, cuts: _Cuts, first: int
) -> tuple[Vector, Any, int]:
    """Of the class that starts at row `first`: its left and whole weight, and end."""
    target, i = work.targets[ix(node.start + first)], first
    if _can_count(work, node):
        rows = broadcast(np.uint16(0))
        while i < node.size and work.targets[ix(node.start + i)] == target:
            rows += where(_goes_left(block, i, cuts), np.uint16(1), 0)
            i += 1
        return convert(rows, _SINGLE), np.float32(i - first), i
    left, whole = broadcast(np.float32(0)), np.float32(0)
    while i < node.size and work.targets[ix(node.start + i)] == target:
        w = np.float32(work.weights[ix(node.start + i)])
        left += where(_goes_left(block, i, cuts), w, 0.0)
        whole, i = whole + w, i + 1
    return left, whole, i


@step
def _can_count(work: Workspace, node: TreeNode) -> bool:
    """Whether rows can be counted in 16 bits, which is quicker than adding weights."""
    return not work.is_weighted and node.size < 1 << 16


@step
def _goes_left(block: _Block, i: int, cuts: _Cuts) -> Vector:
    return _row(block, i) - cuts.missing <= cuts.limit


@step
def _random_cuts(work: Workspace, own: Lanes, ranges: _Ranges) -> _Cuts:
    """Where only one code is known, the cut parts it from the missing ones."""
    draws = load(own.draws, random_below(work, _DRAWS))
    low, high = ranges.lowest_known, ranges.highest
    threshold = where(low < high, low + share_of(high - low, draws), 0)
    missing = where((low < high) & (ranges.lowest == 0), draws & 1, 0)
    return _Cuts(missing, threshold - missing)


@step
def _best_cuts(
    work: Workspace, block: _Block, node: TreeNode, ranges: _Ranges, wanted: int
) -> tuple[Vector, Vector, _Cuts]:
    """Each lane's best cut among the rows' codes, after its `_gains`."""
    gains = right_excesses = broadcast(np.float32(NO_GAIN))
    best = _Cuts(ranges.lowest, ranges.lowest)
    for side in range(2 if bits_of(ranges.lowest == 0) & wanted else 1):
        missing = where(ranges.lowest == 0, np.uint16(side), 0)
        for i in range(node.size):
            cuts = _Cuts(missing, _row(block, i) - missing)
            gain, right_excess = _gains(work, block, node, cuts)
            better = (gain > gains) & (cuts.limit < ranges.highest - missing)
            gains, right_excesses = (
                where(better, gain, gains),
                where(better, right_excess, right_excesses),
            )
            best = _Cuts(
                where(better, missing, best.missing),
                where(better, cuts.limit, best.limit),
            )
    return gains, right_excesses, best


@step
def _any_bit(work: Workspace, bits: int) -> int:
    """The place of one of the set bits, each as likely."""
    skipped, place = random_below(work, bit_count(bits)), 0
    for half in (32, 16, 8, 4, 2, 1):
        lower = bit_count(bits >> place & (1 << half) - 1)
        onward = -int(skipped >= lower)
        skipped, place = skipped - (lower & onward), place + (half & onward)
    return place


@step
def _search_block(
    work: Workspace,
    own: Lanes,
    block: _Block,
    node: TreeNode,
    wanted: int,
    at_random: bool,
) -> tuple[NodeSplit, int, int]:
    """The best split in the `wanted` lanes, how many are as good, and which vary."""
    ranges = _ranges(block, node)
    varying = bits_of(ranges.lowest < ranges.highest)
    wanted &= varying
    if not wanted:
        return no_split(), 0, varying
    if at_random:
        cuts = _random_cuts(work, own, ranges)
        gains, right_excesses = _gains(work, block, node, cuts)
    else:
        gains, right_excesses, cuts = _best_cuts(work, block, node, ranges, wanted)
    gains = where(mask_of(wanted) & (gains >= 0.0), gains, NO_GAIN)
    gain = largest(gains) * 1.0  # as float64
    if gain == NO_GAIN:
        return no_split(), 0, varying
    ties, tie_breaks = (
        gains >= gain * _NEARLY,
        load(own.draws, random_below(work, _DRAWS)),
    )
    best = lowest_bit(
        bits_of(ties & (tie_breaks == largest(where(ties, tie_breaks, 0))))
    )
    missing = int(np.int64(lane(cuts.missing, best)))
    threshold = int(np.int64(lane(cuts.limit, best))) + missing
    if not at_random:
        above = CODES
        for i in range(node.size):
            code = int(np.int64(block.codes[ix(block.offsets[i] + block.first + best)]))
            above = min(above, code if code > threshold else CODES)
        threshold = midpoint(threshold, above)
    # With no missing value here, a later one goes with the majority of rows.
    majority_right = lane(right_excesses, best) > 0
    missing_right = missing > 0 if lane(ranges.lowest, best) == 0 else majority_right
    return (
        NodeSplit(gain, best, threshold, missing_right),
        bit_count(bits_of(ties)),
        varying,
    )


@step
def _draw_bits(work: Workspace, features: FeatureSet) -> int:
    """A bit for each of `per_split` features, by Floyd's sampling algorithm."""
    ids, bits = features.ids, 0
    for last in range(len(ids) - features.per_split, len(ids)):
        pick = ids[ix(random_below(work, last + 1))]
        bits |= 1 << (ids[ix(last)] if bits >> pick & 1 else pick)
    return bits


@step
def search_rows(
    work: Workspace,
    own: Lanes,
    features: FeatureSet,
    node: TreeNode,
    constants: int,
    at_random: bool,
) -> tuple[NodeSplit, int]:
    """`search_histograms` for a table of under 63 features that is stored by row.

    `constants` must also have a bit for each other feature that the tree may not use.
    """
    best, tied, offsets = no_split(), 0, work.offsets[node.start :]
    everything = (1 << len(features.bins)) - 1
    wanted = everything & ~constants
    if features.per_split < len(features.ids):
        wanted &= _draw_bits(work, features)
    while True:
        left = wanted
        while left:
            first = min(lowest_bit(left), max(len(features.bins) - LANES, 0))
            block, lanes = _Block(work.codes, offsets, first), left >> first & _ALL
            split, ties, varying = _search_block(
                work, own, block, node, lanes, at_random
            )
            constants |= (varying ^ _ALL) << first
            left ^= lanes << first
            if ties and split.gain >= best.gain * _NEARLY:
                # Of equal splits, each must have the same chance.
                tied = ties + (tied if split.gain * _NEARLY <= best.gain else 0)
                if tied == ties or random_below(work, tied) < ties:
                    best = _of_feature(split, first + split.feature)
        if wanted & ~constants or not everything & ~constants:
            return best, constants
        wanted = 1 << _any_bit(work, everything & ~constants)


@subroutine
def search_columns(
    work: Workspace, own: Lanes, features: FeatureSet, node: TreeNode, constants: int
) -> tuple[NodeSplit, int]:
    """The best of random cuts in a table that is stored by column."""
    best, drawn, varies = no_split(), 0, False
    while drawn < len(features.ids) and (drawn < features.per_split or not varies):
        drawn, taken = draw_batch(work, features, drawn, LANES, constants)
        for place in range(taken):
            column = features.batch[place] * features.stride
            for i in range(node.size):
                code = work.codes[ix(work.offsets[ix(node.start + i)] + column)]
                own.gathered[ix(i * LANES + place)] = code
        block = _Block(own.gathered, own.gathered_offsets, 0)
        split, _, varying = _search_block(
            work, own, block, node, (1 << taken) - 1, True
        )
        for place in range(taken):
            if varying >> place & 1:
                varies = True
            elif features.batch[place] < 63:
                constants |= 1 << features.batch[place]
        if split.gain > best.gain:
            best = _of_feature(split, features.batch[ix(split.feature)])
        if best.gain >= _NEARLY:
            break
    return best, constants


@step
def _of_feature(split: NodeSplit, feature: int) -> NodeSplit:
    return NodeSplit(split.gain, feature, split.threshold, split.missing_right)
