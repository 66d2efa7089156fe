"""The best set of a category's levels: one cut, once they are sorted (Fisher 1958)."""

from app.ml.arrays import Floats, Ints, OutBytes
from app.ml.kernels.boosting.cuts import NodeTerms, best_cut, terms_of
from app.ml.kernels.boosting.state import FitState, SplitSearch, rows_in
from app.ml.kernels.compiling import ix, step, subroutine
from app.ml.kernels.level_sorting import sort_levels

# A level counts as if it had this many more rows at the mean, so rare ones stay near.
_PRIOR_ROWS = 10
# Keeps rounding from ruling out a set that a thread with less to beat would choose.
_MARGIN = 1.001


@step
def _bin_sums(sums: Ints, place: int) -> tuple[int, int]:
    if place:
        at = 2 * place
        return sums[ix(at)] - sums[ix(at - 2)], sums[ix(at + 1)] - sums[ix(at - 1)]
    return sums[0], sums[1]


@step
def _penalised(gain: float, levels: int, node: NodeTerms) -> float:
    """A free choice finds gains in noise, so each further level is charged for that.

    The floor is for an outlier, which makes the tree's noise too high for most nodes.
    """
    return max(gain - (levels - 2) * node.noise, gain / (levels - 1))


@subroutine
def _order_levels(
    sums: Ints, node: NodeTerms, keys: Floats, order: Ints, to_beat: float
) -> int:
    """Sort the levels that have rows by their smoothed mean gradient, and count them.

    Gives 0 if not even parting all the levels would gain `to_beat`.
    """
    hessian = float(node.packed >> node.count_bits)
    mean = node.gradient / hessian
    prior = _PRIOR_ROWS * hessian / rows_in(node.packed, node.count_bits)
    found, explained = 0, 0.0
    for level in range(len(sums) // 2):
        gradient, packed = _bin_sums(sums, level)
        own = float(packed >> node.count_bits)
        excess = gradient - mean * own
        keys[level], order[ix(found)] = excess / (own + prior), level
        explained += excess * excess / max(own, 1.0)
        found += packed != 0
    if found < 2 or _penalised(_MARGIN * explained, found, node) <= to_beat:
        return 0
    sort_levels(order, keys, found)
    return found


@step
def best_set(
    sums: Ints,
    node: NodeTerms,
    search: SplitSearch,
    part: int,
    seed: int,
    to_beat: float,
) -> tuple[float, int]:
    order, ordered = search.level_order[part], search.level_sums[part]
    keys, gradient, packed = search.level_keys[part], 0, 0
    found = _order_levels(
        sums, node, keys, order, 0.0 if node.random_strength else to_beat
    )
    if not found:
        return 0.0, 0
    for i in range(found):
        own = _bin_sums(sums, order[i])
        gradient, packed = gradient + own[0], packed + own[1]
        ordered[ix(2 * i)], ordered[ix(2 * i + 1)] = gradient, packed
    gain, cut = best_cut(ordered[: 2 * found], 0, node, 0, search.noise, seed)
    return _penalised(gain, found, node), cut


@step
def set_sides(
    fit: FitState, number: int, sums: Ints, sides: OutBytes
) -> tuple[int, int]:
    """A level that has no row here goes with most rows."""
    node = terms_of(fit.nodes[number], fit.tree[0], fit.settings)
    keys, order = fit.search.level_keys[0], fit.search.level_order[0]
    found = _order_levels(sums, node, keys, order, -1.0)
    cut, gradient, packed = fit.splits[number].cut, 0, 0
    for i in range(cut + 1):
        own = _bin_sums(sums, order[i])
        gradient, packed = gradient + own[0], packed + own[1]
    left_rows = rows_in(packed, node.count_bits)
    for level in range(len(sides)):
        sides[level] = 2 * left_rows < rows_in(node.packed, node.count_bits)
    for i in range(found):
        sides[order[i]] = i > cut
    return gradient, packed
