"""Rounds of boosting, and the order in which a tree's nodes are split.

A tree with a limit on its leaves grows best first. Any other grows depth first, which
gives the same tree with fewer histograms held at once.
"""

import numpy as np

from app.ml.arrays import OutFloats2D, OutInts, OutInts2D
from app.ml.kernels.boosting import tasks
from app.ml.kernels.boosting.gradients import check_scales, choose_scales
from app.ml.kernels.boosting.histograms import clear_slots, release_slot, take_slot
from app.ml.kernels.boosting.leaves import bound_children, newton_step, restore_monotony
from app.ml.kernels.boosting.node_queue import pop, push
from app.ml.kernels.boosting.numbers import mixed
from app.ml.kernels.boosting.rows import spread_sides
from app.ml.kernels.boosting.splitter import (
    choose_sides,
    draw_features,
    may_split,
)
from app.ml.kernels.boosting.state import FitState, rows_in
from app.ml.kernels.boosting.vector_leaves import draw_halves
from app.ml.kernels.boosting.writing import write_leaves, write_split
from app.ml.kernels.compiling import kernel, step, subroutine


@step
def _add_node(fit: FitState, gradient: int, packed: int, depth: int) -> None:
    tree = fit.tree[0]
    node, tree.nodes = fit.nodes[tree.nodes], tree.nodes + 1
    node.gradient, node.packed, node.depth = gradient, packed, depth
    node.left, node.slot, node.low, node.high = 0, -1, -np.inf, np.inf
    node.value = newton_step(node, tree, fit.settings.count_bits)


@step
def _has_room(fit: FitState) -> bool:
    return bool(fit.tree[0].nodes < 2 * fit.settings.max_leaves - 1)


@step
def _plan_alone(fit: FitState, number: int) -> None:
    """Have a node's histogram filled from all of its own rows."""
    tree = fit.tree[0]
    tree.parent, tree.small, tree.large = -1, number, -1
    tree.fills = may_split(fit.nodes[number], fit.settings)
    take_slot(fit.sums, fit.nodes, tree, number, -1)


@step
def _plan_children(fit: FitState, number: int) -> None:
    """The larger child takes over its parent's histogram, less the smaller one's."""
    tree, nodes, count_bits = fit.tree[0], fit.nodes, fit.settings.count_bits
    parent = nodes[number]
    small, large = parent.left, parent.left + 1
    if 2 * rows_in(nodes[small].packed, count_bits) > rows_in(
        parent.packed, count_bits
    ):
        small, large = large, small
    tree.parent, tree.small, tree.large = number, small, large
    tree.fills = _has_room(fit) and may_split(nodes[large], fit.settings)
    if tree.fills:
        nodes[large].slot, fit.sums.slot_owners[parent.slot] = parent.slot, large
        take_slot(fit.sums, nodes, tree, small, parent.slot)
    else:
        release_slot(fit.sums, parent, tree)


@step
def _add_root(fit: FitState) -> None:
    tree, gradient, packed = fit.tree[0], 0, 0
    for part in range(tree.parts):
        gradient += fit.rows.totals[part, 0]
        packed += fit.rows.totals[part, 1]
    tree.nodes = tree.queued = 0
    _add_node(fit, gradient, packed, 0)
    fit.nodes[0].word, tree.words = tree.words, tree.words + 1
    clear_slots(fit.sums, tree)


@step
def _split(fit: FitState, number: int, words: OutInts) -> None:
    tree, nodes = fit.tree[0], fit.nodes
    parent, feature = nodes[number], fit.splits[number].feature
    gradient, packed = choose_sides(fit, number)
    spread_sides(fit.table, fit.rows, feature)
    tree.column, parent.left = fit.table.features[feature].column, tree.nodes
    _add_node(fit, gradient, packed, parent.depth + 1)
    _add_node(fit, parent.gradient - gradient, parent.packed - packed, parent.depth + 1)
    bound_children(nodes, parent, fit.table.features[feature].monotone)
    write_split(fit, number, words)


@step
def _queue_best(fit: FitState, number: int, child: int) -> None:
    node, tree, best = fit.nodes[number], fit.tree[0], fit.search.best[0, child]
    for part in range(1, tree.parts):
        if fit.search.best[part, child].gain > best.gain:
            best = fit.search.best[part, child]
    if best.gain > 0:
        fit.splits[number] = best
        node.priority = best.gain if fit.settings.is_best_first else number
        push(fit.queue, fit.nodes, tree, number)
    else:
        release_slot(fit.sums, node, tree)


@subroutine
def _grow(fit: FitState, words: OutInts) -> None:
    """Each turn searches the root, a new pair of children, or an evicted node again."""
    tree, is_refill = fit.tree[0], False
    _add_root(fit)
    _plan_alone(fit, 0)
    while True:
        tasks.run(fit, tasks.PARTITION)
        if tree.fills:
            draw_features(fit)
            tasks.run(fit, tasks.SEARCH)
        if tree.fills and not is_refill:
            for child in range(1 + (tree.large >= 0)):
                _queue_best(fit, tree.large if child else tree.small, child)
        if not tree.queued or not _has_room(fit):
            return
        is_refill = fit.nodes[fit.queue[0]].slot < 0
        if is_refill:  # Splitting a node needs its histogram.
            _plan_alone(fit, fit.queue[0])
        else:
            number = pop(fit.queue, fit.nodes, tree)
            _split(fit, number, words)
            _plan_children(fit, number)


@subroutine
def _add_tree(fit: FitState, words: OutInts, values: OutFloats2D) -> int:
    """Gives its number of leaves, or 0 if boosting has diverged."""
    tree, settings, scores = fit.tree[0], fit.settings, len(fit.rows.scores)
    tree.seed = mixed(settings.seed, tree.round * scores + tree.score)
    draw_halves(fit.classes.halves, mixed(tree.seed, -1))
    scales_suited = False
    while not scales_suited:
        choose_scales(fit.rows, settings, tree)
        tasks.run(fit, tasks.GRADIENTS)
        scales_suited, has_diverged = check_scales(fit.rows, tree)
        if has_diverged:
            return 0
    _grow(fit, words)
    if settings.leaf_quantile:
        tasks.run(fit, tasks.REFIT)
        restore_monotony(fit)
    if settings.has_vector_leaves:
        tasks.run(fit, tasks.SUM_CLASSES)
    leaves = write_leaves(fit, words, values)
    tasks.run(fit, tasks.ADD_LEAVES)
    tree.score = (tree.score + values.shape[1]) % scores
    tree.round += tree.score == 0
    return leaves


@kernel
def boost(
    fit: FitState, thread: int, words: OutInts, values: OutFloats2D, starts: OutInts2D
) -> bool:
    """Grow a tree for each row of `starts` after the first. False if that diverged.

    Each row gets the places in `words` and `values` at which its tree ends. Thread 0
    leads, and any other helps it, until its signal says to stop.
    """
    if thread:
        tasks.assist(fit, thread)
        return True
    fit.tree[0].words = 0
    for i in range(1, len(starts)):
        leaves = _add_tree(fit, words, values[starts[i - 1, 1] :])
        if not leaves:
            return False
        starts[i, 0], starts[i, 1] = fit.tree[0].words, starts[i - 1, 1] + leaves
    return True
