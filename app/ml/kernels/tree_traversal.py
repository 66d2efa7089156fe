"""Running rows through trees (see `tree_layout`), in two ways that give the same sums.

`walk` follows each row's own path, and suits deep trees and single rows. `sweep`
applies every split to a whole block of rows in vector registers, which is quicker for
small trees. Both add a row's trees in order, so a batch never changes its result.
"""

from typing import NamedTuple

import numpy as np

from app.ml.arrays import Codes, Codes2D, Floats, Floats2D, Ints, Ints2D, OutFloats2D
from app.ml.kernels.compiling import ix, kernel, step
from app.ml.kernels.tree_layout import (
    FEATURE_MASK,
    FIELD_MASK,
    JUMP_SHIFT,
    MISSING_SHIFT,
    SET_SHIFT,
    TEST_SHIFT,
    jump_of,
    leaf_place,
)

# The columns of a forest's index, which has a row for each tree.
ROOT, FIRST_VALUE, OUTPUT = range(3)

# A walker is one word: its slot, its row's offset in the block, its place in `words`.
_WALKERS = 1024
_SLOT_SHIFT, _ROW_SHIFT = 53, 31
_PLACE_MASK, _ROW_MASK = (1 << 31) - 1, (1 << 22) - 1
_SWEPT_ROWS = 512
MOST_WORDS = _PLACE_MASK
_MOST_SWEPT_WORDS = 2048  # in one tree
# What a sweep pays for each row, in steps of a walk: for a split, and for a feature.
_THRESHOLD_COST, _SMALL_SET_COST, _LARGE_SET_COST, _FEATURE_COST = 0.035, 0.15, 0.5, 0.3


class _Trees(NamedTuple):
    words: Ints
    trees: Ints2D
    weights: Floats
    values: Floats2D


@step
def _add_leaves(
    forest: _Trees, tree: int, places: Ints | Codes, base: int, out: Floats2D
) -> None:
    """Add the leaves at `base + places[i]` to row i."""
    weight, first = forest.weights[ix(tree)], forest.trees[ix(tree), FIRST_VALUE]
    width, output = forest.values.shape[1], ix(forest.trees[ix(tree), OUTPUT])
    for i in range(len(out)):
        leaf = leaf_place(forest.words[ix(base + places[i])])
        if width == 1:
            out[i, output] += weight * forest.values[ix(first + leaf), 0]
        elif leaf < width:
            out[i, ix(leaf)] += weight
        else:
            for j in range(width):
                out[i, j] += weight * forest.values[ix(first + leaf - width), j]


@step
def next_node(words: Ints, codes: Codes, row: int, place: int, has_sets: bool) -> int:
    """The child that the row at `codes[row:]` goes to; at a leaf, that leaf."""
    word = words[ix(place)]
    code = np.int64(codes[ix(row + (word & FEATURE_MASK))])
    child = place + jump_of(word)
    right = int(ix(code - (word >> MISSING_SHIFT & 1)) > ix(word >> TEST_SHIFT))
    if has_sets:
        is_set = word >> SET_SHIFT & 1
        members = words[ix(child + (2 + (code >> 6) & -is_set))]
        right = members >> (code & 63) & 1 if is_set else right
    return int(child + right)


@step
def _run_walkers(
    words: Ints, codes: Codes, walkers: Ints, count: int, places: Ints, has_sets: bool
) -> None:
    """Take every walker to its leaf, in passes that have no branch to mispredict."""
    while count:
        kept = 0
        for i in range(count):
            walker = walkers[i]
            row, place = walker >> _ROW_SHIFT & _ROW_MASK, walker & _PLACE_MASK
            for _ in range(2):
                place = next_node(words, codes, row, place, has_sets)
            places[ix(walker >> _SLOT_SHIFT)] = place
            walkers[ix(kept)] = walker & ~_PLACE_MASK | place
            kept += words[ix(place)] & FIELD_MASK << JUMP_SHIFT != 0
        count = kept


@step
def _prefetch_trees(forest: _Trees, first: int, end: int, rows: int) -> int:
    """Read these trees in order, if the rows will visit most of them anyway.

    Sequential reads fill the cache several times faster than the walkers' random ones.
    """
    start, stop, touched = forest.trees[ix(first), ROOT], len(forest.words), 0
    if end < len(forest.trees):
        stop = forest.trees[ix(end), ROOT]
    if stop - start < 32 * rows * (end - first):
        for place in range(start, stop, 8):
            touched ^= forest.words[ix(place)]
    return touched


@kernel
def walk(
    codes: Codes2D,
    words: Ints,
    index: Ints2D,
    weights: Floats,
    values: Floats2D,
    bias: Floats,
    has_sets: bool,
) -> OutFloats2D:
    """Each row's weighted sum of leaves, plus `bias`."""
    forest, (rows, features) = _Trees(words, index, weights, values), codes.shape
    out = np.empty((rows, len(bias)))
    for i in range(rows):
        for j in range(len(bias)):
            out[i, j] = bias[j]
    walkers, places = np.empty(_WALKERS, np.int64), np.empty(_WALKERS, np.int64)
    flat = codes.reshape(-1)
    block = max(min(rows, _WALKERS, _ROW_MASK // features), 1)
    together = _WALKERS // block
    # Trees are the outer loop, so that a large one is fetched from memory only once.
    for first_tree in range(0, len(index), together):
        trees = min(together, len(index) - first_tree)
        if together <= 2:
            places[0] = _prefetch_trees(forest, first_tree, first_tree + trees, rows)
        for first in range(0, rows, block):
            size = min(block, rows - first)
            for tree in range(trees):
                root = index[ix(first_tree + tree), ROOT]
                for i in range(size):
                    slot = tree * size + i
                    walker = slot << _SLOT_SHIFT | i * features << _ROW_SHIFT | root
                    walkers[ix(slot)] = walker
            rest = flat[first * features :]
            if has_sets:
                _run_walkers(words, rest, walkers, trees * size, places, True)
            else:
                _run_walkers(words, rest, walkers, trees * size, places, False)
            part = out[first : first + size]
            for tree in range(trees):
                _add_leaves(forest, first_tree + tree, places[tree * size :], 0, part)
    return out


@kernel
def list_splits(words: Ints, index: Ints2D) -> tuple[Ints, Ints, Ints]:
    """Every split's place in `words`, parents first; its depth; each tree's first."""
    places, depths = np.empty(len(words), np.int64), np.empty(len(words), np.int64)
    starts = np.zeros(len(index) + 1, np.int64)
    found = 0
    for tree in range(len(index)):
        visited = found
        if jump_of(words[index[tree, ROOT]]):
            places[found], depths[found] = index[tree, ROOT], 0
            found += 1
        while visited < found:
            left = places[visited] + jump_of(words[places[visited]])
            for child in range(left, left + 2):
                if jump_of(words[child]):
                    places[found], depths[found] = child, depths[visited] + 1
                    found += 1
            visited += 1
        starts[tree + 1] = found
    return places[:found].copy(), depths[:found].copy(), starts


@kernel
def plan_sweep(
    words: Ints, index: Ints2D, bins: Ints
) -> tuple[bool, tuple[Ints, Ints, Ints]]:
    """Whether `sweep` would beat `walk`, and its splits, their starts and `used`."""
    nothing = np.empty(0, np.int64)
    for tree in range(len(index)):
        end = index[tree + 1, ROOT] if tree + 1 < len(index) else len(words)
        if end - index[tree, ROOT] > _MOST_SWEPT_WORDS:
            return False, (nothing, nothing, nothing)
    splits, depths, starts = list_splits(words, index)
    is_used, has_sets = np.zeros(len(bins), np.bool_), False
    sweep_cost, walk_cost = 0.0, 2.0 * len(index)
    for i in range(len(splits)):
        feature = words[splits[i]] & FEATURE_MASK
        is_used[feature] = True
        # If half of the rows go each way, this is the share that meets the split.
        walk_cost += 1 / (1 << min(depths[i], 62))
        if words[splits[i]] >> SET_SHIFT & 1:
            has_sets = True
            sweep_cost += _LARGE_SET_COST if bins[feature] > 64 else _SMALL_SET_COST
        else:
            sweep_cost += _THRESHOLD_COST
    used = np.nonzero(is_used)[0]
    sweep_cost += _FEATURE_COST * len(used)
    return sweep_cost < walk_cost * (1.5 if has_sets else 1), (splits, starts, used)


@step
def _apply_split(
    words: Ints, place: int, root: int, column: Codes, bins: int, at: Codes
) -> None:
    """Move the rows that are at this split on to its children, in 16-bit lanes."""
    word = words[ix(place)]
    child = place + jump_of(word)
    here, left = np.uint16(place - root), np.uint16(child - root)
    right = np.uint16(child - root + 1)
    if not word >> SET_SHIFT & 1:
        missing = np.uint16(word >> MISSING_SHIFT & 1)
        test = np.uint16(word >> TEST_SHIFT)
        for i in range(len(at)):
            onward = right if np.uint16(column[i] - missing) > test else left
            at[i] = onward if at[i] == here else at[i]
    elif bins <= 64:
        members = words[ix(child + 2)]
        for i in range(len(at)):
            onward = right if members >> (column[i] & 63) & 1 else left
            at[i] = onward if at[i] == here else at[i]
    else:
        for i in range(len(at)):
            members = words[ix(child + 2 + (column[i] >> 6))]
            onward = right if members >> (column[i] & 63) & 1 else left
            at[i] = onward if at[i] == here else at[i]


@kernel
def sweep(
    codes: Codes2D,
    words: Ints,
    index: Ints2D,
    weights: Floats,
    values: Floats2D,
    bias: Floats,
    splits: Ints,
    split_starts: Ints,
    used: Ints,
    bins: Ints,
) -> OutFloats2D:
    """The same as `walk`, for trees of under 65,536 words that test only `used`."""
    forest, (rows, features) = _Trees(words, index, weights, values), codes.shape
    out = np.empty((rows, len(bias)))
    columns = np.zeros((len(used), _SWEPT_ROWS), np.uint16)
    column_of = np.empty(features, np.int64)
    for j in range(len(used)):
        column_of[used[j]] = j
    places = np.empty(_SWEPT_ROWS, np.uint16)
    for first in range(0, rows, _SWEPT_ROWS):
        size = min(_SWEPT_ROWS, rows - first)
        part = out[first : first + size]
        for j in range(len(bias)):
            for i in range(size):
                part[i, j] = bias[j]
        for j in range(len(used)):
            for i in range(size):
                columns[j, i] = codes[ix(first + i), ix(used[j])]
        # Whole vectors only: the spare lanes hold stale but valid codes.
        at = places[: size + 127 & -128]
        for tree in range(len(index)):
            root = index[tree, ROOT]
            for i in range(len(at)):
                at[i] = 0
            for split in range(split_starts[tree], split_starts[tree + 1]):
                place = splits[ix(split)]
                feature = ix(words[ix(place)] & FEATURE_MASK)
                column = columns[ix(column_of[feature])]
                _apply_split(words, place, root, column, bins[feature], at)
            _add_leaves(forest, tree, at, root, part)
    return out
