"""A node's histogram: its rows' sums, up to each bin of each feature.

Rows are first added to cells, one for each value of each column. Only the smaller of
two children is filled like that. The larger one takes what is left of its parent's.
"""

import numpy as np
from numpy.typing import NDArray

from app.ml.arrays import Codes, OutInts
from app.ml.kernels.boosting.state import (
    AHEAD,
    SAMPLED,
    BinnedTable,
    FitState,
    Nodes,
    Record,
    Sums,
)
from app.ml.kernels.compiling import ix, step, subroutine
from app.ml.kernels.vectors import add_pair, load_word, prefetch

_CACHED_BYTES = 2**20  # A smaller table needs no prefetching.


@subroutine
def _add_rows(
    cells: OutInts,
    places: Codes,
    width: int,
    sums: OutInts,
    order: NDArray[np.uint32],
    start: int,
    end: int,
    prefetches: bool,
) -> None:
    for i in range(start, end):
        if prefetches:
            later = int(np.int64(order[ix(i + AHEAD)]))
            prefetch(sums, 2 * later)
            prefetch(places, later * width)
            prefetch(places, later * width + width - 1)
        row = int(np.int64(order[ix(i)]))
        gradient, packed, at = sums[ix(2 * row)], sums[ix(2 * row + 1)], row * width
        # Loads are what limits this loop, so one brings four places.
        for _ in range(width >> 2):
            four, at = load_word(places, at), at + 4
            for shift in range(0, 64, 16):
                add_pair(cells, four >> shift & 0xFFFF, gradient, packed)
        for rest in range(3):
            if rest < width & 3:
                add_pair(cells, places[ix(at + rest)], gradient, packed)


@step
def fill(fit: FitState, block: Record, part: int, cells: OutInts) -> None:
    """Add one part of the smaller child's rows to a block's cells."""
    table, rows, node = fit.table, fit.rows, fit.tree[0].small
    _add_rows(
        cells,
        table.by_row[block.first_column * len(rows.targets) :],
        block.width,
        rows.sums,
        rows.order[fit.nodes[node].depth & 1],
        rows.ranges[part, node, SAMPLED],
        rows.ranges[part, node, SAMPLED + 1],
        2 * len(table.by_row) + 8 * len(rows.sums) > _CACHED_BYTES,
    )


@step
def merge(sums: Sums, column: Record, part: int, parts: int) -> None:
    """Move the other parts' cells for a column into this one's."""
    start, end = 2 * column.first_cell, 2 * (column.first_cell + column.size)
    cells = sums.cells[part, start:end]
    for other in range(parts):
        if other == part:
            continue
        theirs = sums.cells[other, start:end]
        for i in range(len(theirs)):
            cells[i] += theirs[i]
            theirs[i] = 0


@step
def _unbundle(table: BinnedTable, column: Record, cells: OutInts) -> None:
    """Add each of a bundle's cells to a bin of each of its features."""
    width, size, bins = column.width, column.size, table.bundles[column.table :]
    own, shared = cells[: 2 * size], cells[2 * size :]
    for value in range(size):
        gradient, packed = own[ix(2 * value)], own[ix(2 * value + 1)]
        if not packed:
            continue
        for j in range(width):
            add_pair(shared, 2 * bins[ix(value * width + j)], gradient, packed)


@step
def _accumulate(cells: OutInts, histogram: OutInts, start: int, end: int) -> None:
    gradient = packed = 0
    for i in range(start, end):
        gradient, packed = gradient + cells[ix(2 * i)], packed + cells[ix(2 * i + 1)]
        histogram[ix(2 * i)], histogram[ix(2 * i + 1)] = gradient, packed


@step
def finish(fit: FitState, column: Record, cells: OutInts) -> None:
    """Turn a column's cells into its share of both children's histograms."""
    tree, features = fit.tree[0], fit.table.features[column.first_feature :]
    first_bin, bundled = features[0].first_bin, 0
    if column.width > 1:
        _unbundle(fit.table, column, cells)
        bundled = column.size
    small = fit.sums.histograms[fit.nodes[tree.small].slot, 2 * first_bin :]
    bins = 0
    for i in range(column.width):
        _accumulate(cells[2 * bundled :], small, bins, bins + features[i].bins)
        bins += features[i].bins
    for i in range(2 * (bundled + bins)):
        cells[i] = 0
    if tree.large >= 0:
        large = fit.sums.histograms[fit.nodes[tree.large].slot, 2 * first_bin :]
        for i in range(2 * bins):
            large[i] -= small[i]


@step
def clear_slots(sums: Sums, tree: Record) -> None:
    tree.free_slots = len(sums.free_slots)
    for i in range(tree.free_slots):
        sums.free_slots[i] = tree.free_slots - 1 - i


@step
def take_slot(sums: Sums, nodes: Nodes, tree: Record, node: int, spared: int) -> None:
    """If all are in use, a node loses its histogram, and will have it filled again."""
    if tree.free_slots:
        tree.free_slots -= 1
        slot = sums.free_slots[tree.free_slots]
    else:
        slot = (tree.evicted + 1) % len(sums.free_slots)
        slot = tree.evicted = (slot + (slot == spared)) % len(sums.free_slots)
        nodes[sums.slot_owners[slot]].slot = -1
    nodes[node].slot, sums.slot_owners[slot] = slot, node


@step
def release_slot(sums: Sums, node: Record, tree: Record) -> None:
    if node.slot >= 0:
        sums.free_slots[tree.free_slots] = node.slot
        tree.free_slots, node.slot = tree.free_slots + 1, -1
