"""Units in which very large and very small numbers can be squared."""

import numpy as np

from app.ml.arrays import Floats


def power_of_two(magnitude: float) -> float:
    """The power of two at or below a positive number. Dividing by it rounds nothing."""
    return float(np.ldexp(0.5, np.frexp(magnitude)[1]))


def unit_of(values: Floats) -> float:
    """A power of two near the largest of the values."""
    return power_of_two(np.abs(values).max(initial=0.0))


def typical_unit(values: Floats) -> float:
    """A power of two near the median magnitude, which one outlier cannot move."""
    sizes = np.abs(values[values != 0])
    if not len(sizes):
        return 1.0
    some = np.sort(sizes[:: len(sizes) // 1000 + 1])
    median = float(some[len(some) // 2])
    # The floor keeps the largest value finite.
    return power_of_two(max(median, float(sizes.max()) * 2.0**-1000))


def standard_deviation(values: Floats) -> float:
    unit = unit_of(values)
    return float((values / unit).std() * unit)
