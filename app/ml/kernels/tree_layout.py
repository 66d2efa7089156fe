"""The stored form of a tree, which the grower writes and the predictor reads.

Trees see each feature as a 16-bit code. 0 is a missing value. A number's code is 1
plus its rank among the feature's cut points. A category's is 2 plus its index, or 1
if it has none. `features.category_encoding` turns an unseen level into a missing
one, so only trees that were stored in format 1 meet code 1.

A tree is a run of 64-bit words, root first and parents before their children:

     63        41 40        18    17      16       15       0
    |    test    |    jump    | is_set | missing |  feature  |

The left child is `jump` words further on, and the right child follows it. A row goes
right if `code - missing > test`, without sign, so that code 0 wraps around and goes
right just when the `missing` bit is on. With `is_set`, it goes right if its code is
in the bit set that follows the right child.

A leaf jumps 0 words and has a test that no code passes, so a row that reaches it
stays there. `test - CODES` is the leaf's place in the tree's values.

Stored models depend on these numbers.
"""

from app.ml.arrays import Ints
from app.ml.kernels.compiling import step

MISSING_CODE = 0
OTHER_CODE = 1
FIRST_LEVEL_CODE = 2
CODES = 4096
# Up to here a row's codes fit a cache line or two, and the grower takes them by row.
# It must stay below 63, as the grower keeps such a table's features in a word's bits.
WIDEST_BY_ROW = 48

FEATURE_MASK = 0xFFFF
MISSING_SHIFT = 16
SET_SHIFT = 17
JUMP_SHIFT = 18
TEST_SHIFT = 41
FIELD_MASK = (1 << 23) - 1

# The top bit of `test` stays clear, so that words are positive as signed integers.
MOST_LEAVES = (1 << 22) - CODES


@step
def leaf_word(place: int) -> int:
    return CODES + place << TEST_SHIFT


@step
def threshold_word(feature: int, jump: int, threshold: int, missing_right: int) -> int:
    """A split that sends the codes up to `threshold` left, apart from code 0."""
    test = threshold - missing_right << TEST_SHIFT
    return feature | missing_right << MISSING_SHIFT | jump << JUMP_SHIFT | test


@step
def set_word(feature: int, jump: int) -> int:
    return feature | 1 << SET_SHIFT | jump << JUMP_SHIFT


@step
def set_length[Words: (int, Ints)](bins: Words) -> Words:
    """How many words the bit set of a feature with so many codes takes."""
    return bins + 63 >> 6


@step
def jump_of[Words: (int, Ints)](word: Words) -> Words:
    return word >> JUMP_SHIFT & FIELD_MASK


@step
def leaf_place[Words: (int, Ints)](word: Words) -> Words:
    return (word >> TEST_SHIFT) - CODES


@step
def threshold_of[Words: (int, Ints)](word: Words) -> Words:
    return (word >> TEST_SHIFT) + (word >> MISSING_SHIFT & 1)
