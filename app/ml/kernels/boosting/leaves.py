"""The values of a tree's leaves: Newton steps or quantiles, kept monotone if asked."""

import numpy as np

from app.ml.arrays import OutFloats
from app.ml.kernels.boosting.numbers import mixed
from app.ml.kernels.boosting.state import SAMPLED, FitState, Nodes, Record, rows_in
from app.ml.kernels.compiling import ix, step


@step
def newton_step(node: Record, tree: Record, count_bits: int) -> float:
    """In the tree's integer units. A sample may be empty, and then this is 0."""
    return float(-node.gradient / max((node.packed >> count_bits) + tree.l2, 1.0))


@step
def _within_bounds(node: Record) -> float:
    return float(min(max(node.value, node.low), node.high))


@step
def bound_children(nodes: Nodes, parent: Record, monotone: int) -> None:
    """Below a monotone split, one side's leaves all stay under the other's."""
    left, right = nodes[parent.left], nodes[parent.left + 1]
    left.low = right.low = parent.low
    left.high = right.high = parent.high
    middle = _within_bounds(left) / 2 + _within_bounds(right) / 2
    if monotone > 0:
        left.high = right.low = middle
    elif monotone < 0:
        left.low = right.high = middle
    left.value, right.value = _within_bounds(left), _within_bounds(right)


@step
def _quantile(values: OutFloats, weights: OutFloats, share: float) -> float:
    """By quickselect, which overwrites both. Whole weights sum alike in any order."""
    size, wanted, pivot = len(values), 0.0, 0.0
    for i in range(size):
        wanted += weights[i]
    wanted *= share
    while size:
        pivot, below, up_to = values[mixed(0, size) % size], 0.0, 0.0
        for i in range(size):
            below += weights[i] * (values[i] < pivot)
            up_to += weights[i] * (values[i] <= pivot)
        if below < wanted <= up_to:
            break
        is_lower, kept = wanted <= below, 0
        for i in range(size):
            value = values[i]
            values[ix(kept)], weights[ix(kept)] = value, weights[i]
            kept += value < pivot if is_lower else value > pivot
        size, wanted = kept, wanted if is_lower else wanted - up_to
    return pivot


@step
def refit_leaves(fit: FitState, part: int) -> None:
    """Set a thread's share of the leaves to a weighted quantile of their residuals."""
    rows, tree, count_bits = fit.rows, fit.tree[0], fit.settings.count_bits
    scores, start = rows.scores[tree.score], 0
    total = rows_in(fit.nodes[0].packed, count_bits)
    for number in range(tree.nodes):
        leaf = fit.nodes[number]
        size = 0 if leaf.left else rows_in(leaf.packed, count_bits)
        if size and (start + size // 2) * tree.parts // total == part:
            values = rows.residuals[0, start : start + size]
            weights, at = rows.residuals[1, start : start + size], 0
            for each in range(tree.parts):
                span = rows.ranges[each, number]
                for i in range(span[SAMPLED], span[SAMPLED + 1]):
                    row = np.int64(rows.order[leaf.depth & 1, ix(i)])
                    values[ix(at)] = rows.targets[ix(row)] - scores[ix(row)]
                    weights[ix(at)] = rows.sums[ix(2 * row + 1)] >> count_bits
                    at += 1
            leaf.value = _quantile(values, weights, fit.settings.leaf_quantile)
        start += size


@step
def restore_monotony(fit: FitState) -> None:
    """After a refit, bound the leaves again, around the new means of the subtrees."""
    nodes, count = fit.nodes, fit.tree[0].nodes
    for number in range(count - 1, -1, -1):
        if nodes[number].left:
            left, right = nodes[nodes[number].left], nodes[nodes[number].left + 1]
            share = left.packed / nodes[number].packed
            nodes[number].value = share * left.value + (1 - share) * right.value
    for number in range(count):
        if nodes[number].left:
            monotone = fit.table.features[fit.splits[number].feature].monotone
            bound_children(nodes, nodes[number], monotone)
