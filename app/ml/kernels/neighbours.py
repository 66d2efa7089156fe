"""Nearest neighbours by brute force, in blocks that stay in the cache."""

import numpy as np

from app.ml.kernels.compiling import Floats, Floats2D, Ints, Ints2D, ix, kernel, step

_POINTS_IN_BLOCK = 512


@step
def _offer(distances: Floats, nearest: Ints, distance: float, point: int) -> None:
    """Put a point in a sorted list, after any that are as near."""
    at = len(distances) - 1
    while at and distances[ix(at - 1)] > distance:
        distances[ix(at)], nearest[ix(at)] = distances[ix(at - 1)], nearest[ix(at - 1)]
        at -= 1
    distances[ix(at)], nearest[ix(at)] = distance, point


@kernel
def find_nearest(
    numbers: Floats2D,
    slots: Ints2D,
    point_numbers: Floats2D,
    point_slots: Ints2D,
    count: int,
) -> tuple[Ints2D, Floats2D]:
    """Each row's nearest points and squared distances. Points are stored by column."""
    points = point_numbers.shape[1]
    nearest = np.zeros((len(numbers), count), np.int64)
    distances = np.full((len(numbers), count), np.inf)
    sums = np.empty(_POINTS_IN_BLOCK)
    for first in range(0, points, _POINTS_IN_BLOCK):
        size = min(_POINTS_IN_BLOCK, points - first)
        for row in range(len(numbers)):
            for i in range(size):
                sums[i] = 0.0
            # Four inputs to a pass, in order, spare three in four trips to `sums`.
            whole = numbers.shape[1] // 4 * 4
            for j in range(0, whole, 4):
                a, b = numbers[row, j], numbers[row, j + 1]
                c, d = numbers[row, j + 2], numbers[row, j + 3]
                for i in range(size):
                    total, point = sums[i], ix(first + i)
                    for k, value in enumerate((a, b, c, d)):
                        total += (point_numbers[ix(j + k), point] - value) ** 2
                    sums[i] = total
            for j in range(whole, numbers.shape[1]):
                value = numbers[row, j]
                for i in range(size):
                    sums[i] += (point_numbers[j, ix(first + i)] - value) ** 2
            for j in range(slots.shape[1]):
                # One-hot vectors differ in two places, or in one if ours is empty.
                slot = slots[row, j]
                apart = 2.0 if slot >= 0 else 1.0
                for i in range(size):
                    sums[i] += apart if point_slots[j, ix(first + i)] != slot else 0.0
            worst = distances[row, count - 1]
            nearer = 0
            for i in range(size):
                nearer += sums[i] < worst
            for i in range(size if nearer else 0):
                if sums[i] < worst:
                    _offer(distances[row], nearest[row], sums[i], first + i)
                    worst = distances[row, count - 1]
    return nearest, distances
