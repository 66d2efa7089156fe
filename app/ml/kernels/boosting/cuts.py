"""The best cut in a run of bins, by how much it lowers the loss to second order.

`sums` holds a gradient and a packed word for each bin: those of all rows up to it.
"""

from typing import NamedTuple

import numpy as np

from app.ml.arrays import Floats, Ints
from app.ml.kernels.boosting.numbers import as_float, from_bits, mixed, to_bits
from app.ml.kernels.boosting.state import NOISE_OFFSETS, FitSettings, Record, rows_in
from app.ml.kernels.compiling import ix, step, subroutine
from app.ml.kernels.tree_layout import CODES

# A gain below this share of a node's own score is only rounding.
_LEAST_GAIN, _LEAST_CONSTRAINED_GAIN = 1e-18, 1e-12


class NodeTerms(NamedTuple):
    """What a scan needs to know, in the tree's integer units."""

    gradient: int
    packed: int
    count_bits: int
    min_rows: int
    min_hessian: int
    l2: float
    low: float
    high: float
    noise: float
    random_strength: float
    random_cuts: bool


@step
def terms_of(node: Record, tree: Record, settings: FitSettings) -> NodeTerms:
    return NodeTerms(
        node.gradient,
        node.packed,
        settings.count_bits,
        settings.min_leaf,
        int(tree.min_hessian),
        tree.l2,
        node.low,
        node.high,
        tree.noise,
        settings.random_strength,
        settings.random_cuts,
    )


@step
def _is_enough(packed: int, node: NodeTerms) -> bool:
    has_rows = rows_in(packed, node.count_bits) >= node.min_rows
    return has_rows & (packed >> node.count_bits >= node.min_hessian)


@step
def _hessian_of(packed: int, node: NodeTerms) -> float:
    return as_float(ix(packed) >> ix(node.count_bits))


@step
def _ranked(gain: float, place: int) -> int:
    """Floats sort as their bits do, so one maximum finds both a gain and its place."""
    return to_bits(gain) & -CODES | CODES - 1 - place


@step
def _scan(sums: Ints, gradient: int, packed: int, node: NodeTerms) -> tuple[float, int]:
    """The best cut, where each left side is its `sums` less these two."""
    total, hessian = float(node.gradient), float(node.packed >> node.count_bits)
    both, best = hessian + 2 * node.l2, 0
    for i in range(len(sums) // 2):
        left = as_float(sums[ix(2 * i)] - gradient)
        below = _hessian_of(sums[ix(2 * i + 1)] - packed, node) + node.l2
        # Unlike a difference of three scores, this form loses no digits.
        excess = left * both - total * below
        best = max(best, _ranked(excess * excess / (below * (both - below)), i))
    score = total * total / (hessian + node.l2)
    gain = from_bits(best & -CODES) / both + (total * total / both - score)
    return gain if gain > _LEAST_GAIN * score else 0.0, CODES - 1 - (best & CODES - 1)


@step
def _bounded(gradient: float, hessian: float, node: NodeTerms) -> tuple[float, float]:
    """A leaf's value within the node's bounds, and the score that it brings."""
    value = min(max(-gradient / hessian, node.low), node.high)
    return value, -value * (2 * gradient + hessian * value)


@step
def _scan_constrained(
    sums: Ints,
    gradient: int,
    packed: int,
    node: NodeTerms,
    monotone: int,
    noise: Floats,
) -> tuple[float, int]:
    """`_scan` with bounds, a direction and noise, which takes twice as long."""
    total, hessian = float(node.gradient), float(node.packed >> node.count_bits)
    score, best = _bounded(total, hessian + node.l2, node)[1], 0
    for i in range(len(sums) // 2):
        left = as_float(sums[ix(2 * i)] - gradient)
        below = _hessian_of(sums[ix(2 * i + 1)] - packed, node)
        left_value, left_score = _bounded(left, below + node.l2, node)
        right_value, right_score = _bounded(
            total - left, hessian - below + node.l2, node
        )
        gain = left_score + right_score - score
        is_monotone = monotone * (right_value - left_value) >= 0
        is_allowed = is_monotone & (gain > _LEAST_CONSTRAINED_GAIN * abs(score))
        gain += node.noise * node.random_strength * noise[i]
        best = max(best, _ranked(gain if is_allowed else 0.0, i))
    return from_bits(best & -CODES), CODES - 1 - (best & CODES - 1)


@step
def _allowed_cuts(sums: Ints, moved: int, node: NodeTerms) -> tuple[int, int]:
    """Where the cuts that leave enough on both sides start and end, by binary search.

    `moved` is the packed sum of any rows that go right although their bin comes first.
    """
    first = end = 0
    remaining = len(sums) // 2 - 1
    while remaining:
        half = (remaining + 1) // 2
        left = sums[ix(2 * (first + half) - 1)] - moved
        first += half * (not _is_enough(left, node))
        right = node.packed - sums[ix(2 * (end + half) - 1)]
        end += half * ((right > 0) & _is_enough(right + moved, node))
        remaining -= half
    return first, end


@subroutine
def best_cut(
    sums: Ints,
    missing_right: int,
    node: NodeTerms,
    monotone: int,
    noise: Floats,
    seed: int,
) -> tuple[float, int]:
    """Its gain, or 0, and its bin. With `missing_right`, the first bin goes right."""
    gradient, packed = sums[0] * missing_right, sums[1] * missing_right
    first, end = _allowed_cuts(sums, packed, node)
    if first >= end:
        return 0.0, 0
    if node.random_cuts:
        first += mixed(seed, 0) % (end - first)
        end = first + 1
    cuts = sums[2 * first : 2 * end]
    if monotone or node.random_strength or node.low > -np.inf or node.high < np.inf:
        noise = noise[mixed(seed, 1) % NOISE_OFFSETS :]
        gain, place = _scan_constrained(cuts, gradient, packed, node, monotone, noise)
    else:
        gain, place = _scan(cuts, gradient, packed, node)
    return gain, first + place
