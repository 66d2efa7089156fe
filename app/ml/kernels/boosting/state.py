"""The arrays of one boosting fit, which Python allocates and the kernels work on.

A row, a bin and a node each have two sums, side by side as 64-bit integers:

    | gradient | hessian << count_bits | rows |

So one vector addition adds a row to a bin, and a child's sums are exactly its parent's
less its sibling's. The second word is called `packed`.

A task is divided into parts, one for each thread.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.ml.arrays import (
    Layout,
    OutBytes2D,
    OutCodes,
    OutCodes2D,
    OutFloats,
    OutFloats2D,
    OutInts,
    OutInts2D,
)
from app.ml.kernels.compiling import step

type Record = Any

# Rows are divided among threads in whole chunks, whose float sums are added in order.
CHUNK_ROWS = 512
AHEAD = 24  # `Rows.order` goes on for this many places, so that loops can prefetch
NOISE_OFFSETS = 4096  # A scan reads `SplitSearch.noise` from one of this many places.
SAMPLED, UNSAMPLED = 0, 2  # where `Rows.ranges` has a start, and after it an end
BY_BIN, BY_VALUE = 0, 1  # the rows of `Rows.sides`


@step
def rows_in(packed: int, count_bits: int) -> int:
    return packed & (1 << count_bits) - 1


def _record(integers: str, floats: str = "") -> np.dtype[np.void]:
    kinds = ((integers, np.int64), (floats, np.float64))
    return np.dtype(
        [(name, kind) for names, kind in kinds for name in names.split()], align=True
    )


# `first_bin` is its place in a node's histogram.
FEATURE = _record("id column bins first_bin is_set set_words has_gaps monotone")
# One feature, or a bundle of `width` small ones. Its `size` values stand for the rows
# of the (size, width) table at `bundles[table]`, which counts bins from the first
# feature's. In `Sums.cells`, a bundle's bins follow its values.
# `position` is where its middle lies among all cells, from 0 to 1.
COLUMN = _record("first_feature width size table first_cell", "position")
# Columns whose cells stay in the cache together.
BLOCK = _record("first_column width first_cell")
# `word` is its place in the stored tree, `left` its first child or 0, and `slot` its
# histogram or -1. Monotone constraints keep its value from `low` to `high`. That is in
# the tree's integer units, or once refitted in the targets'; `writing` then turns a
# leaf's into the change of its rows' scores.
NODE = _record("gradient packed depth word left slot", "priority value low high")
# The bins up to `cut` go left; those of a set in the order that `sets` gives them.
SPLIT = _record("feature cut missing_right", "gain")
# The tree being grown, and what the threads are to do for it now: partition `parent`'s
# rows by `column`, and if `fills`, search `small` and `large`. -1 stands for no node.
# `evicted` is the last slot that was taken from its node.
TREE = _record(
    "round score seed nodes words queued free_slots evicted "
    "parts task parent column small large fills",
    "gradient_scale hessian_scale mean_gradient l2 min_hessian noise",
)

Features = Annotated[NDArray[np.void], Layout(FEATURE, writable=True)]
Columns = Annotated[NDArray[np.void], Layout(COLUMN, writable=True)]
Blocks = Annotated[NDArray[np.void], Layout(BLOCK, writable=True)]
Nodes = Annotated[NDArray[np.void], Layout(NODE, writable=True)]
Splits = Annotated[NDArray[np.void], Layout(SPLIT, writable=True)]
Splits2D = Annotated[NDArray[np.void], Layout(SPLIT, 2, writable=True)]
Trees = Annotated[NDArray[np.void], Layout(TREE, writable=True)]
Order = Annotated[NDArray[np.uint32], Layout("uint32", 2, writable=True)]
RowLeaves = Annotated[NDArray[np.uint32], Layout("uint32", writable=True)]
Floats3D = Annotated[NDArray[np.float64], Layout("float64", 3, writable=True)]
Ints3D = Annotated[NDArray[np.int64], Layout("int64", 3, writable=True)]


class FitSettings(NamedTuple):
    loss: int  # one of the constants in `losses`
    leaf_quantile: float  # of its rows' residuals, which a leaf is refitted to; or 0
    learning_rate: float
    largest_step: float
    max_leaves: int
    is_best_first: bool
    max_depth: int
    min_split: int
    min_leaf: int
    min_hessian: float
    l2: float
    features_per_split: int
    random_cuts: bool
    random_strength: float
    subsample: float
    samples_by_gradient: bool
    count_bits: int
    total_weight: float
    has_vector_leaves: bool
    first_leaf: int  # the place of a tree's first leaf, as `plan.forest` counts them
    seed: int


class BinnedTable(NamedTuple):
    """The training rows' bins, twice: for partitions, and for histograms."""

    by_column: OutCodes2D  # (columns, rows)
    # Block after block, each (rows, width): twice the cell's place in its block.
    by_row: OutCodes
    bundles: OutCodes
    codes: OutCodes  # by bin: a level's code, or the threshold just above the bin
    features: Features
    columns: Columns
    blocks: Blocks


class Rows(NamedTuple):
    targets: OutFloats
    weights: OutFloats
    scores: OutFloats2D  # (scores, rows); under log loss, their exponentials
    normalisers: OutFloats  # for softmax: 1 over the sum of a row's exponentials
    given: OutFloats2D  # if Python computes them: each score's gradients, then hessians
    derivatives: Floats3D  # by part: the gradients and the hessians of one chunk
    expected_sums: OutFloats2D  # by score: of absolute gradients, and of hessians
    chunk_sums: OutFloats2D  # (chunks, 3): absolute and squared gradients, hessians
    sums: OutInts  # two for each row
    totals: OutInts2D  # of those, by part
    # A node's rows are in `order[depth % 2]`. Each part has some of them, at
    # `ranges[part, node]`: the start and end of the sampled rows, then of the others.
    order: Order
    ranges: Ints3D
    sides: OutBytes2D  # of the split being made, by bin and by column value; 1 is right
    residuals: OutFloats2D  # room for refitting leaves: (2, rows)


class Sums(NamedTuple):
    cells: OutInts2D  # by part: sums for every column's values; zero between uses
    histograms: OutInts2D  # by slot: for every bin, the sums up to it in its feature
    slot_owners: OutInts
    free_slots: OutInts


class SplitSearch(NamedTuple):
    shuffled: OutInts  # the features
    is_drawn: OutBytes2D  # by child and feature; all ones unless features are drawn
    noise: OutFloats
    level_keys: OutFloats2D  # by part, as are the next two
    level_order: OutInts2D
    level_sums: OutInts2D
    best: Splits2D  # by part: the smaller child's and the larger one's


class Classes(NamedTuple):
    """For vector leaves. Without them, these are empty."""

    halves: OutFloats  # by class: 1 or 0, for the half that it is in for this tree
    leaves: RowLeaves
    sums: Ints3D  # by part and class: two for each leaf
    values: OutFloats2D  # by class and leaf


class FitState(NamedTuple):
    settings: FitSettings
    table: BinnedTable
    rows: Rows
    sums: Sums
    search: SplitSearch
    classes: Classes
    tree: Trees  # only the first is used
    nodes: Nodes
    splits: Splits  # by node
    queue: OutInts  # a binary heap of the nodes that have a split
    signals: OutInts  # see `kernels.fork_join`
