"""Nearest neighbours by brute force, in blocks that stay in the cache."""

from typing import NamedTuple

import numpy as np

from app.ml.arrays import Floats, Floats2D, Ints, Ints2D
from app.ml.kernels.compiling import ix, kernel, lowest_bit, step
from app.ml.kernels.vectors import LANES, bits_of, broadcast, lane, load, where

_POINTS_IN_BLOCK = 64
_ROWS_WORTH_A_COPY = 8


class _Rows(NamedTuple):
    numbers: Floats2D
    slots: Ints2D
    first_rare_slots: Ints
    nearest: Ints2D
    distances: Floats2D


@step
def _insert_sorted(
    distances: Floats, nearest: Ints, distance: float, point: int
) -> None:
    """Put a point in a sorted list, after any that are as near."""
    at = len(distances) - 1
    while at and distances[ix(at - 1)] > distance:
        distances[ix(at)], nearest[ix(at)] = distances[ix(at - 1)], nearest[ix(at - 1)]
        at -= 1
    distances[ix(at)], nearest[ix(at)] = distance, point


@step
def _search(
    rows: _Rows, numbers: Floats2D, slots: Ints2D, first: int, end: int, skipped: int
) -> None:
    """Offer each row the points from `first` to `end`, which follow `skipped` more."""
    for row in range(len(rows.numbers)):
        for start in range(first, end, LANES):
            sums = broadcast(0.0)
            for j in range(len(numbers)):
                gap = load(numbers[j], start) - rows.numbers[row, j]
                sums += gap * gap
            for j in range(len(slots)):
                # One-hot vectors differ in two places. An unseen level is nearer to
                # the rare ones.
                slot, theirs = rows.slots[row, j], load(slots[j], start)
                if slot >= 0:
                    sums += where(theirs == slot, 0.0, 2.0)
                else:
                    apart = where(theirs >= rows.first_rare_slots[j], 1.0, 2.0)
                    sums += where(theirs == slot, 0.0, apart)
            distances = rows.distances[row]
            nearer = bits_of(sums < distances[-1]) & (1 << min(end - start, LANES)) - 1
            while nearer:
                place = lowest_bit(nearer)
                if lane(sums, place) < distances[-1]:
                    point = skipped + start + place
                    _insert_sorted(
                        distances, rows.nearest[row], lane(sums, place), point
                    )
                nearer &= nearer - 1


@step
def _copy(
    columns: Floats2D | Ints2D, first: int, size: int, to: Floats2D | Ints2D
) -> None:
    for j in range(len(columns)):
        for i in range(size):
            to[j, i] = columns[j, ix(first + i)]


@kernel
def find_nearest(
    numbers: Floats2D,
    slots: Ints2D,
    point_numbers: Floats2D,
    point_slots: Ints2D,
    first_rare_slots: Ints,
    count: int,
) -> tuple[Ints2D, Floats2D]:
    """Each row's nearest points and squared distances. Points are stored by column."""
    nearest = np.zeros((len(numbers), count), np.int64)
    distances = np.full((len(numbers), count), np.inf)
    rows = _Rows(numbers, slots, first_rare_slots, nearest, distances)
    points = point_numbers.shape[1]
    block_numbers = np.zeros((len(point_numbers), _POINTS_IN_BLOCK))
    block_slots = np.zeros((len(point_slots), _POINTS_IN_BLOCK), np.int64)
    for first in range(0, points, _POINTS_IN_BLOCK):
        size = min(_POINTS_IN_BLOCK, points - first)
        if len(numbers) < _ROWS_WORTH_A_COPY and size == _POINTS_IN_BLOCK:
            _search(rows, point_numbers, point_slots, first, first + size, 0)
            continue
        # A copy fills whole vectors, and its columns do not evict each other.
        _copy(point_numbers, first, size, block_numbers)
        _copy(point_slots, first, size, block_slots)
        _search(rows, block_numbers, block_slots, 0, size, first)
    return nearest, distances
