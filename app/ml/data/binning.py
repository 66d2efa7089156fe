"""Choosing the cut points of numeric features, once for all of a job's trees.

Cut points use no targets and name no row, so every split of a job may share them.
"""

from functools import partial

import numpy as np

from app.ml.arrays import Codes2D, Floats, Floats2D, Ints
from app.ml.context import Context
from app.ml.data.batch import NUMERIC, Batch, Binning
from app.ml.data.documents import NO_DOCUMENTS, DocumentsByFeature
from app.ml.kernels.binning import find_cuts
from app.ml.kernels.tree_layout import CODES, FIRST_LEVEL_CODE

MOST_LEVELS = CODES - FIRST_LEVEL_CODE
MOST_EXACT_VALUES = 1023
BINS = 255

# Below this many cells, starting a thread costs more than it saves.
_CELLS_PER_TASK = 100_000


def binned(
    values: Floats2D,
    levels: Ints,
    context: Context,
    documents: DocumentsByFeature = NO_DOCUMENTS,
    bins: int | None = None,
) -> Batch:
    """The rows, with a binning fitted to them. `levels` is as in `Binning`.

    `bins` is the most that a number gets, if that is to be fewer than usual.
    """
    tasks = int(np.clip(values.size // _CELLS_PER_TASK, 1, 4 * context.threads))
    numeric = np.flatnonzero(levels == NUMERIC)
    groups = context.part(0, 0.5).map(
        partial(_cut, values, bins), np.array_split(numeric, tasks)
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
    return Batch(values, binning, codes, documents)


def extended(batch: Batch, values: Floats2D, bins: int | None) -> Batch:
    """The batch with further numeric features, which `values` has after its own."""
    old, width = batch.binning, len(batch.binning.levels)
    levels = np.full(values.shape[1] - width, NUMERIC)
    more = binned(values[:, width:].copy(), levels, Context.local(), bins=bins)
    binning = Binning(
        np.append(old.levels, levels),
        np.append(old.cuts, more.binning.cuts),
        np.append(old.cut_starts, more.binning.cut_starts[1:] + len(old.cuts)),
    )
    return Batch(values, binning, np.hstack([batch.codes, more.codes]))


def _cut(
    values: Floats2D, bins: int | None, features: Ints, context: Context
) -> list[Floats]:
    cuts = []
    for feature in features:
        ordered = np.sort(values[:, feature])
        known = ordered[: np.searchsorted(ordered, np.nan)]
        cuts.append(find_cuts(known, bins or MOST_EXACT_VALUES, bins or BINS))
    return cuts


def _encode(
    binning: Binning, block: tuple[Codes2D, Floats2D], context: Context
) -> None:
    binning.encode_into(*block, binning.features)
