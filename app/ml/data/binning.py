"""Choosing the cut points of numeric features, once for all of a job's trees.

Cut points use no targets and name no row, so every split of a job may share them.
"""

from functools import partial

import numpy as np

from app.ml.arrays import Codes2D, Floats, Floats2D, Ints
from app.ml.context import Context
from app.ml.data.batch import NUMERIC, Batch, Binning
from app.ml.kernels.binning import find_cuts
from app.ml.kernels.tree_layout import CODES, FIRST_LEVEL_CODE

MOST_LEVELS = CODES - FIRST_LEVEL_CODE
MOST_EXACT_VALUES = 1023
BINS = 255

# Below this many cells, starting a thread costs more than it saves.
_CELLS_PER_TASK = 100_000


def binned(values: Floats2D, levels: Ints, context: Context) -> Batch:
    """The rows, with a binning fitted to them. `levels` is as in `Binning`."""
    tasks = int(np.clip(values.size // _CELLS_PER_TASK, 1, 4 * context.threads))
    numeric = np.flatnonzero(levels == NUMERIC)
    groups = context.part(0, 0.5).map(
        partial(_cut, values), np.array_split(numeric, tasks)
    )
    cuts = [feature for group in groups for feature in group]
    sizes = np.zeros(len(levels) + 1, np.int64)
    sizes[numeric + 1] = [len(feature) for feature in cuts]
    binning = Binning(
        np.minimum(levels, MOST_LEVELS), np.concatenate([[], *cuts]), sizes.cumsum()
    )
    codes = np.empty(values.shape, np.uint16)
    blocks = zip(
        np.array_split(codes, tasks), np.array_split(values, tasks), strict=True
    )
    context.part(1, 0.5).map(partial(_encode, binning), list(blocks))
    return Batch(values, binning, codes)


def extended(binning: Binning, levels: Ints, added: Floats2D) -> Binning:
    """The binning with these `levels`, and with further features after its own.

    `added` holds training values of the further features. Other cut points are kept.
    """
    if not added.shape[1]:
        levels = np.minimum(levels, MOST_LEVELS)
        return Binning(levels, binning.cuts, binning.cut_starts)
    more = binned(added, levels[len(binning.levels) :], Context.local()).binning
    return Binning(
        np.minimum(levels, MOST_LEVELS),
        np.append(binning.cuts, more.cuts),
        np.append(binning.cut_starts, more.cut_starts[1:] + len(binning.cuts)),
    )


def _cut(values: Floats2D, features: Ints, context: Context) -> list[Floats]:
    cuts = []
    for feature in features:
        ordered = np.sort(values[:, feature])
        known = ordered[: np.searchsorted(ordered, np.nan)]
        cuts.append(find_cuts(known, MOST_EXACT_VALUES, BINS))
    return cuts


def _encode(
    binning: Binning, block: tuple[Codes2D, Floats2D], context: Context
) -> None:
    binning.encode_into(*block, binning.features)
