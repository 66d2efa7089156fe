"""A node's best split among its features, and the side that it gives each bin."""

from app.ml.arrays import Ints, OutBytes
from app.ml.kernels.boosting.cuts import best_cut, terms_of
from app.ml.kernels.boosting.numbers import mixed
from app.ml.kernels.boosting.sets import best_set, set_sides
from app.ml.kernels.boosting.state import (
    BY_BIN,
    FitSettings,
    FitState,
    Record,
    rows_in,
)
from app.ml.kernels.compiling import ix, step


@step
def may_split(node: Record, settings: FitSettings) -> bool:
    rows = rows_in(node.packed, settings.count_bits)
    return bool(node.depth < settings.max_depth and rows >= settings.min_split)


@step
def draw_features(fit: FitState) -> None:
    """Choose the features that each of the nodes to be searched may use."""
    tree, shuffled = fit.tree[0], fit.search.shuffled
    count = fit.settings.features_per_split
    if count == len(shuffled):
        return
    for child in range(2):
        seed = mixed(tree.seed, tree.large if child else tree.small)
        is_drawn = fit.search.is_drawn[child]
        for i in range(len(shuffled)):
            shuffled[i], is_drawn[i] = i, 0
        for i in range(count):
            pick = i + ((mixed(seed, -1 - i) >> 32) * (len(shuffled) - i) >> 31)
            is_drawn[shuffled[ix(pick)]], shuffled[ix(pick)] = 1, shuffled[i]


@step
def search_column(
    fit: FitState, number: int, child: int, column: Record, best: Record, part: int
) -> None:
    """Replace `best` with any better split of node `number` by a column's features."""
    if not may_split(fit.nodes[number], fit.settings):
        return
    tree, search = fit.tree[0], fit.search
    node = terms_of(fit.nodes[number], tree, fit.settings)
    histogram = fit.sums.histograms[fit.nodes[number].slot]
    node_seed = mixed(tree.seed, number)
    for i in range(column.first_feature, column.first_feature + column.width):
        feature = fit.table.features[i]
        if not search.is_drawn[child, i]:
            continue
        sums = histogram[2 * feature.first_bin : 2 * (feature.first_bin + feature.bins)]
        seed = node_seed ^ 2 * i
        # Missing values are the first bin, and are tried on both sides.
        for missing_right in range(1 + (feature.has_gaps and sums[1] != 0)):
            if feature.is_set:
                gain, cut = best_set(sums, node, search, part, seed, best.gain)
            else:
                gain, cut = best_cut(
                    sums, missing_right, node, feature.monotone, search.noise, seed
                )
            if gain > best.gain:
                best.gain, best.feature = gain, i
                best.cut, best.missing_right = cut, missing_right


@step
def _threshold_sides(
    fit: FitState, number: int, has_gaps: int, sums: Ints, sides: OutBytes
) -> tuple[int, int]:
    """Also moves the cut to the middle of any empty bins that follow it."""
    split, count_bits = fit.splits[number], fit.settings.count_bits
    cut = last = split.cut
    while (cut or not has_gaps) and sums[ix(2 * last + 3)] == sums[ix(2 * cut + 1)]:
        last += 1
    cut = split.cut = (cut + last) // 2
    gradient = sums[2 * cut] - sums[0] * split.missing_right
    packed = sums[2 * cut + 1] - sums[1] * split.missing_right
    if not has_gaps or not sums[1]:  # No gap was drawn, so any goes with most rows.
        rows = rows_in(fit.nodes[number].packed, count_bits)
        split.missing_right = 2 * rows_in(packed, count_bits) < rows
    for place in range(len(sides)):
        sides[place] = place > cut
    if has_gaps:
        sides[0] = split.missing_right
    return gradient, packed


@step
def choose_sides(fit: FitState, number: int) -> tuple[int, int]:
    """Give each bin of a node's split its side. Returns the left side's sums."""
    feature = fit.table.features[fit.splits[number].feature]
    start, end = 2 * feature.first_bin, 2 * (feature.first_bin + feature.bins)
    sums = fit.sums.histograms[fit.nodes[number].slot, start:end]
    sides = fit.rows.sides[BY_BIN, : feature.bins]
    if feature.is_set:
        return set_sides(fit, number, sums, sides)
    return _threshold_sides(fit, number, feature.has_gaps, sums, sides)
