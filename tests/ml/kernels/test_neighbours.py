"""Nearest neighbours beside a full sort."""

import numpy as np
import pytest

from app.ml.kernels.neighbours import find_nearest

seeds = pytest.mark.parametrize("seed", range(25))


@seeds
def test_the_nearest_points_are_those_that_sorting_finds(seed):
    rng = np.random.default_rng(seed)
    points, (width, kinds) = rng.choice([3, 16, 31, 300]), rng.integers(0, 5, 2)
    numbers = rng.integers(4, size=(points + 9, width)) * 1.0
    slots = rng.integers(-1, 3, (points + 9, kinds))
    slots[9:] = slots[9:].clip(0)  # A training row's level always has a slot.
    inputs = np.hstack([numbers, *(slots == slot for slot in range(3))])
    expected = ((inputs[:9, None] - inputs[9:]) ** 2).sum(axis=2)
    # No slot is as far from slot 0, which is not rare, as another slot would be.
    expected += ((slots[:9, None] < 0) & (slots[9:] == 0)).sum(axis=2)
    stored = numbers[9:].T.copy(), slots[9:].T.copy(), np.ones(kinds, np.int64)
    nearest, distances = find_nearest(numbers[:9], slots[:9], *stored, 3)
    assert (nearest == expected.argsort(axis=1, kind="stable")[:, :3]).all()
    assert (distances == np.sort(expected, axis=1)[:, :3]).all()
    assert (find_nearest(numbers[:1], slots[:1], *stored, 3)[0] == nearest[:1]).all()
