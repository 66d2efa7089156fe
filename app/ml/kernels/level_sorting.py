"""Sorting a category's levels, which turns the choice of a set into that of one cut."""

from app.ml.arrays import Floats, Ints
from app.ml.kernels.compiling import ix, step


@step
def sort_levels(levels: Ints, keys: Floats, count: int) -> None:
    """Order `levels[:count]` by `keys[level]`. Shell sort, which needs no memory."""
    gap = 1
    while gap < count // 3:
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, count):
            level, j = levels[ix(i)], i
            key = keys[ix(level)]
            while j >= gap and keys[ix(levels[ix(j - gap)])] > key:
                levels[ix(j)] = levels[ix(j - gap)]
                j -= gap
            levels[ix(j)] = level
        gap //= 3
