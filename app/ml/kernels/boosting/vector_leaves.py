"""One tree for all classes, whose leaves hold a Newton step for each.

Its splits are chosen for a random half of the classes against the rest. That is a
random projection of the gradients, as in SketchBoost (Iosipoi and Vakhrushev 2022), so
the search costs no more than for two classes.
"""

from app.ml.arrays import OutFloats
from app.ml.kernels.boosting.gradients import (
    SUM_BITS,
    hessian_bits,
    part_of,
    round_rows,
)
from app.ml.kernels.boosting.losses import derive_class
from app.ml.kernels.boosting.numbers import mixed
from app.ml.kernels.boosting.state import CHUNK_ROWS, SAMPLED, UNSAMPLED, FitState
from app.ml.kernels.compiling import ix, step
from app.ml.kernels.vectors import add_pair


@step
def draw_halves(halves: OutFloats, seed: int) -> None:
    """Mark half of the classes with 1 and the others with 0, by a shuffle."""
    for i in range(len(halves)):
        pick = mixed(seed, -1 - i) % (i + 1)
        halves[i] = halves[pick]
        halves[pick] = i & 1


@step
def _scales(fit: FitState) -> tuple[float, float]:
    """Neither a row's gradient nor its hessian is larger than its weight."""
    unit = 1 / fit.settings.total_weight
    return unit * (1 << SUM_BITS), unit * (1 << hessian_bits(fit.settings.count_bits))


@step
def _mark_leaves(fit: FitState, part: int) -> None:
    rows, leaf = fit.rows, 0
    for number in range(fit.tree[0].nodes):
        node, span = fit.nodes[number], rows.ranges[part, number]
        if not node.left:
            order = rows.order[node.depth & 1]
            for at in (SAMPLED, UNSAMPLED):
                for i in range(span[at], span[at + 1]):
                    fit.classes.leaves[order[ix(i)]] = leaf
            leaf += 1


@step
def sum_classes(fit: FitState, part: int) -> None:
    """Add up a thread's rows by class and leaf, whether they were sampled or not."""
    rows, tree, totals = fit.rows, fit.tree[0], fit.classes.sums[part]
    _mark_leaves(fit, part)
    for score in range(len(totals)):
        for i in range(tree.nodes + 1):
            totals[score, i] = 0
    start, end = part_of(rows, part, tree.parts)
    out, scales = rows.derivatives[part], _scales(fit)
    for first in range(start, end, CHUNK_ROWS):
        last = min(first + CHUNK_ROWS, end)
        sums, leaves = rows.sums[2 * first : 2 * last], fit.classes.leaves[first:last]
        for score in range(len(totals)):
            derive_class(rows, score, first, last, out)
            round_rows(out, scales, fit.settings.count_bits, sums)
            own = totals[score]
            for i in range(len(leaves)):
                add_pair(own, 2 * leaves[i], sums[ix(2 * i)], sums[ix(2 * i + 1)])


@step
def class_step(fit: FitState, score: int, leaf: int) -> float:
    gradient = packed = 0
    for part in range(fit.tree[0].parts):
        gradient += fit.classes.sums[part, score, 2 * leaf]
        packed += fit.classes.sums[part, score, 2 * leaf + 1]
    settings, (gradient_scale, hessian_scale) = fit.settings, _scales(fit)
    hessian = (packed >> settings.count_bits) / hessian_scale + settings.l2
    return float(-gradient / gradient_scale / max(hessian, settings.min_hessian))


@step
def apply_vectors(fit: FitState, part: int) -> None:
    start, end = part_of(fit.rows, part, fit.tree[0].parts)
    leaves = fit.classes.leaves[start:end]
    for score in range(len(fit.rows.scores)):
        scores, values = fit.rows.scores[score, start:end], fit.classes.values[score]
        for i in range(len(leaves)):
            scores[i] *= values[leaves[i]]
