"""Rewriting a library's trees, given as parallel arrays, in our layout."""

import numpy as np

from app.ml.kernels.compiling import Ints, Ints2D, kernel
from app.ml.kernels.tree_layout import (
    CODES,
    JUMP_SHIFT,
    MISSING_SHIFT,
    SET_SHIFT,
    TEST_SHIFT,
)

# The columns of `nodes`. Children count from their tree's first node, and are -1 in
# a leaf. A set split lists `levels[FIRST_LEVEL:END_LEVEL]`, which go to side `SIDE`.
# In any other split, `SIDE` is the side that missing values take.
# `CROWD` is the side that most rows took.
COLUMNS = 9
LEFT, RIGHT, FEATURE, THRESHOLD, SIDE, CROWD, IS_SET, FIRST_LEVEL, END_LEVEL = range(
    COLUMNS
)


@kernel
def pack_trees(
    nodes: Ints2D, tree_starts: Ints, levels: Ints, bins: Ints, unmet: Ints
) -> tuple[Ints, Ints, Ints, Ints]:
    """The words, each tree's root and first leaf, and the node behind each leaf.

    `unmet` has, for each feature, a bit for each code that follows the crowd in a set.
    """
    room = len(nodes)
    for node in nodes:
        if node[IS_SET]:
            room += bins[node[FEATURE]] + 63 >> 6
    words, leaves = np.zeros(room, np.int64), np.empty(len(nodes), np.int64)
    roots = np.empty(len(tree_starts) - 1, np.int64)
    first_leaves = np.empty_like(roots)
    used = found = 0
    for tree in range(len(roots)):
        first = tree_starts[tree]
        roots[tree], first_leaves[tree] = used, found
        pending = [(first, used)]
        used += 1
        while pending:
            number, at = pending.pop()
            node = nodes[number]
            if node[LEFT] < 0:
                words[at] = CODES + found - first_leaves[tree] << TEST_SHIFT
                leaves[found] = number
                found += 1
                continue
            pending.append((first + node[RIGHT], used + 1))
            pending.append((first + node[LEFT], used))
            words[at] = node[FEATURE] | used - at << JUMP_SHIFT
            used += 2
            if node[IS_SET]:
                words[at] |= 1 << SET_SHIFT
                end = used + (bins[node[FEATURE]] + 63 >> 6)
                for word in range(used, end):
                    words[word] = 0 if node[SIDE] else -1
                for code in levels[node[FIRST_LEVEL] : node[END_LEVEL]]:
                    words[used + (code >> 6)] ^= 1 << (code & 63)
                lost = unmet[node[FEATURE]]
                words[used] = words[used] & ~lost | lost * node[CROWD]
                used = end
            else:
                words[at] |= node[SIDE] << MISSING_SHIFT
                words[at] |= node[THRESHOLD] - node[SIDE] << TEST_SHIFT
    return words[:used].copy(), roots, first_leaves, leaves[:found].copy()
