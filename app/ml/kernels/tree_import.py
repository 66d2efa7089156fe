"""Rewriting a library's trees, given as parallel arrays, in our layout."""

import numpy as np

from app.ml.arrays import Ints, Ints2D
from app.ml.kernels.compiling import kernel
from app.ml.kernels.tree_layout import (
    leaf_word,
    set_length,
    set_word,
    threshold_word,
)

# The columns of `nodes`. Children count from their tree's first node, and are -1 in
# a leaf. A set split lists `levels[FIRST_LEVEL:END_LEVEL]`, which go to side `SIDE`.
# In any other split, `SIDE` is the side that missing values take.
# `MAJORITY` is the side that most rows took.
COLUMNS = 9
LEFT, RIGHT, FEATURE, THRESHOLD, SIDE, MAJORITY, IS_SET, FIRST_LEVEL, END_LEVEL = range(
    COLUMNS
)


@kernel
def pack_trees(
    nodes: Ints2D, tree_starts: Ints, levels: Ints, bins: Ints, absent: Ints
) -> tuple[Ints, Ints, Ints, Ints]:
    """The words, each tree's root and first leaf, and the node behind each leaf.

    `absent` has a bit for each of a feature's first codes that no training row had.
    In a set split, those follow the majority of rows.
    """
    room = len(nodes)
    for node in nodes:
        if node[IS_SET]:
            room += set_length(bins[node[FEATURE]])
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
                words[at] = leaf_word(found - first_leaves[tree])
                leaves[found] = number
                found += 1
                continue
            pending.append((first + node[RIGHT], used + 1))
            pending.append((first + node[LEFT], used))
            feature, jump = node[FEATURE], used - at
            used += 2
            if node[IS_SET]:
                words[at] = set_word(feature, jump)
                end = used + set_length(bins[node[FEATURE]])
                for word in range(used, end):
                    words[word] = 0 if node[SIDE] else -1
                for code in levels[node[FIRST_LEVEL] : node[END_LEVEL]]:
                    words[used + (code >> 6)] ^= 1 << (code & 63)
                absent_codes = absent[node[FEATURE]]
                words[used] = (
                    words[used] & ~absent_codes | absent_codes * node[MAJORITY]
                )
                used = end
            else:
                words[at] = threshold_word(feature, jump, node[THRESHOLD], node[SIDE])
    return words[:used].copy(), roots, first_leaves, leaves[:found].copy()
