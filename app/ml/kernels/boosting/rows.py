"""Sending a node's rows to its children, and adding each leaf to its rows' scores."""

import numpy as np
from numpy.typing import NDArray

from app.ml.arrays import Codes, OutBytes
from app.ml.kernels.boosting.state import (
    BY_BIN,
    BY_VALUE,
    SAMPLED,
    UNSAMPLED,
    BinnedTable,
    Nodes,
    Record,
    Rows,
)
from app.ml.kernels.compiling import ix, step

type _Order = NDArray[np.uint32]


@step
def spread_sides(table: BinnedTable, rows: Rows, feature: int) -> None:
    """From the side of each of a feature's bins, that of each value of its column."""
    own = table.features[feature]
    column, by_bin, by_value = (
        table.columns[own.column],
        rows.sides[BY_BIN],
        rows.sides[BY_VALUE],
    )
    bins = table.bundles[column.table + feature - column.first_feature :]
    first = own.first_bin - table.features[column.first_feature].first_bin
    width = column.width
    for value in range(column.size):
        by_value[value] = by_bin[ix(bins[ix(value * width)] - first)]


@step
def _divide(source: _Order, target: _Order, column: Codes, sides: OutBytes) -> int:
    """Left rows fill `target` from its start, right ones from its end, branch-free."""
    left, right = 0, len(source) - 1
    for i in range(len(source)):
        row = source[i]
        side = int(np.int64(sides[column[row]]))
        target[ix(left)] = target[ix(right)] = row
        left, right = left + 1 - side, right - side
    return left


@step
def partition(
    table: BinnedTable, rows: Rows, nodes: Nodes, tree: Record, part: int
) -> None:
    parent, ranges = nodes[tree.parent], rows.ranges[part]
    source, target = rows.order[parent.depth & 1], rows.order[~parent.depth & 1]
    column = table.by_column[tree.column]
    for at in (SAMPLED, UNSAMPLED):
        start, end = ranges[tree.parent, at], ranges[tree.parent, at + 1]
        middle = start + _divide(
            source[start:end], target[start:end], column, rows.sides[BY_VALUE]
        )
        ranges[parent.left, at], ranges[parent.left, at + 1] = start, middle
        ranges[parent.left + 1, at], ranges[parent.left + 1, at + 1] = middle, end


@step
def add_leaves(
    rows: Rows, nodes: Nodes, tree: Record, part: int, multiplies: bool
) -> None:
    scores, ranges = rows.scores[tree.score], rows.ranges[part]
    for node in range(tree.nodes):
        if nodes[node].left:
            continue
        value = nodes[node].value
        factor, term = (value, 0.0) if multiplies else (1.0, value)
        order = rows.order[nodes[node].depth & 1]
        for at in (SAMPLED, UNSAMPLED):
            for i in range(ranges[node, at], ranges[node, at + 1]):
                scores[order[ix(i)]] = scores[order[ix(i)]] * factor + term
