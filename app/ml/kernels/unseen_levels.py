"""Choosing the side that an unseen level takes at each of a tree's splits."""

import numpy as np

from app.ml.arrays import Bools2D, Codes, Codes2D, Int32s, Ints, OutInts
from app.ml.kernels.compiling import ix, kernel, step
from app.ml.kernels.tree_layout import (
    FEATURE_MASK,
    MISSING_CODE,
    SET_SHIFT,
    jump_of,
    threshold_of,
    threshold_word,
)
from app.ml.kernels.tree_traversal import next_node


@step
def _count_votes(
    words: Ints, root: int, codes: Codes, is_rare: Bools2D, votes: Int32s
) -> None:
    """At each split: rows with a rare level that go right, less those that go left."""
    for row in range(len(is_rare)):
        place = root
        while jump_of(words[ix(place)]):
            word = words[ix(place)]
            child = next_node(words, codes, row * is_rare.shape[1], place, True)
            side = 2 * (child - place - jump_of(word)) - 1
            votes[ix(place)] += side * is_rare[row, ix(word & FEATURE_MASK)]
            place = child


@kernel
def follow_rare_levels(
    words: OutInts, roots: Ints, codes: Codes2D, is_rare: Bools2D
) -> None:
    """At each split, send code 0 where most rows with a rare level of its feature go.

    `codes` holds training rows, and `is_rare` has the same shape (rows, features).
    A split that no such row reaches, or that divides them evenly, is left as it is.
    """
    votes = np.zeros(len(words), np.int32)
    for root in roots:
        _count_votes(words, root, codes.reshape(-1), is_rare, votes)
    for place in range(len(words)):
        if votes[place]:
            word, right = words[place], int(votes[place] > 0)
            jump, threshold = jump_of(word), threshold_of(word)
            if word >> SET_SHIFT & 1:
                members = words[place + jump + 2] & ~(1 << MISSING_CODE)
                words[place + jump + 2] = members | right << MISSING_CODE
            elif threshold > MISSING_CODE:
                words[place] = threshold_word(
                    word & FEATURE_MASK, jump, threshold, right
                )


@kernel
def rows_with_codes_from(
    codes: Codes2D, features: Ints, first_codes: Ints, most: int
) -> Ints:
    """For each feature, up to `most` evenly spaced rows from its first code up."""
    counts, chosen = np.zeros(len(features), np.int64), np.zeros(len(codes), np.bool_)
    for row in range(len(codes)):
        for j in range(len(features)):
            counts[j] += codes[row, ix(features[j])] >= first_codes[j]
    steps = counts // most + 1
    for row in range(len(codes)):
        for j in range(len(features)):
            if codes[row, ix(features[j])] >= first_codes[j]:
                counts[j] -= 1
                chosen[row] |= counts[j] % steps[j] == 0
    return np.flatnonzero(chosen)
