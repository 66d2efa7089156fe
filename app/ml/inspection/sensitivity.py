"""How far predictions move when one input is shuffled. It needs no targets."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from app.ml.arrays import Floats, Floats2D, Ints
from app.ml.data.batch import Batch
from app.ml.plan.combining import Stack
from app.ml.plan.model import Model
from app.tabular.rows.texts import Texts

_MICROSECONDS = 500_000
_FEWEST_ROWS = 32


def column_sensitivity(model: Model, values: Floats2D, texts: Texts) -> Floats:
    """Each feature's share, from as many of these rows as half a second allows."""
    affordable = max(int(_MICROSECONDS / model.cost / values.shape[1]), _FEWEST_ROWS)
    rows = np.random.default_rng(0).permutation(len(values))[:affordable]
    columns = np.arange(len(model.features))[:, None]
    return _shares(partial(model.predict, texts=texts), values[rows], columns)


def member_sensitivity(stack: Stack, batch: Batch) -> Floats:
    """Each member's share of what the meta-model takes from its members."""
    batch = batch.take(np.random.default_rng(0).permutation(batch.size))
    features = stack.features(batch)
    stacked = np.arange(features.shape[1] - len(stack.passthrough))
    return _shares(
        partial(stack.predict_from, documents=batch.documents),
        features,
        np.split(stacked, len(stack.members)),
    )


def _shares(
    predict: Callable[[Floats2D], Floats2D],
    rows: Floats2D,
    groups: Sequence[Ints] | Ints,
) -> Floats:
    """The rows are in random order, so each can take its neighbour's values."""
    before, changed = predict(rows), rows.copy()
    moves = np.empty(len(groups))
    for place, columns in enumerate(groups):
        changed[:, columns] = np.roll(rows[:, columns], 1, axis=0)
        moves[place] = np.abs(predict(changed) - before).mean()
        changed[:, columns] = rows[:, columns]
    shares: Floats = moves / (moves.sum() or 1.0)
    return shares
