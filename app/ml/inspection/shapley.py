"""Shapley values for any model, by walking from typical rows to the explained one.

A walk starts at a background row and takes on the explained row's values a column at a
time. Each step's change in the prediction goes to its column. The steps of one walk add
up to the whole difference, so the sums are exact however few walks there are.
"""

from dataclasses import dataclass
from itertools import permutations
from math import factorial

import numpy as np

from app.ml.arrays import Floats, Floats2D, Ints, Ints2D
from app.ml.metrics.decisions import choose_classes
from app.ml.plan.model import Model
from app.tabular.rows.texts import NO_TEXTS, Texts

# Walks are added until a row takes this long.
_MICROSECONDS_A_ROW = 15_000
_MOST_WALKS_A_START = 24
# What building a step's row costs, for each of its cells, in microseconds.
_CELL = 0.004
# Small blocks stay in the cache, and hold the interpreter's lock only briefly.
_CELLS_AT_ONCE = 65_536


@dataclass(frozen=True)
class ShapleyValues:
    outputs: Floats2D
    base_values: Floats
    contributions: Floats2D


class Explainer:
    """Every row takes the same walks, so none depends on its neighbours."""

    def __init__(self, model: Model, texts: Texts = NO_TEXTS) -> None:
        """`texts` are those of all the rows that are to be explained."""
        assert model.diagnostics is not None
        self._model, self._background = model, model.diagnostics.background
        self._texts = {**model.diagnostics.texts, **texts}
        self._at_background = model.predict(self._background, self._texts)
        starts, columns = self._background.shape
        walk = columns * (model.cost + _CELL * columns)
        each = int(np.clip(_MICROSECONDS_A_ROW / walk / starts, 2, _MOST_WALKS_A_START))
        self._orders = _orders(starts, columns, each)
        self._turns = self._orders.argsort(axis=1)
        self._starts = np.arange(len(self._orders)) % starts
        # Roughly how many microseconds one row takes.
        self.cost = walk * len(self._orders) + 100

    def explain(self, values: Floats2D) -> ShapleyValues:
        """For classes, it is the predicted class's probability that is shared out."""
        model = self._model
        outputs = model.predict(values, self._texts)
        chosen = np.zeros(len(outputs), np.int64)
        if model.classes:
            chosen = choose_classes(outputs, model.positive, model.threshold)
        walks = np.arange(len(self._orders))
        blocks = np.array_split(walks, self._block_count(outputs.shape[1]))
        contributions = np.zeros(values.shape)
        for row, output, total in zip(values, chosen, contributions, strict=True):
            for block in blocks:
                total += self._walk(row, int(output), block)
        base_values = self._at_background.mean(axis=0)[chosen]
        return ShapleyValues(outputs, base_values, contributions / len(walks))

    def _block_count(self, outputs: int) -> int:
        walks, columns = self._orders.shape
        cells = walks * columns * max(columns, outputs)
        return int(min(cells // _CELLS_AT_ONCE + 1, walks))

    def _walk(self, row: Floats, output: int, walks: Ints) -> Floats:
        """Each column's steps in these walks, added up."""
        starts, orders = self._starts[walks], self._orders[walks]
        origins = self._background[starts]
        differs = (origins != row) & ~(np.isnan(origins) & np.isnan(row))
        # A step to a value that is already there changes nothing, and is skipped.
        walk, turn = np.nonzero(np.take_along_axis(differs, orders, axis=1))
        after = np.empty(len(walk))
        # Of a very wide table, even one walk is too much at once.
        size = max(2 * _CELLS_AT_ONCE // len(row), 64)
        for first in range(0, len(walk), size):
            part = slice(first, first + size)
            taken = self._turns[walks[walk[part]]] <= turn[part, None]
            steps = np.where(taken, row, origins[walk[part]])
            after[part] = self._model.predict(steps, self._texts)[:, output]
        is_first = np.diff(walk, prepend=-1) > 0
        before = np.roll(after, 1)
        before[is_first] = self._at_background[starts[walk[is_first]], output]
        shares = np.bincount(orders[walk, turn], after - before, len(row))
        return shares.astype(float)


def _orders(starts: int, columns: int, each: int) -> Ints2D:
    """The columns' order in each walk; walk i starts at background row i % starts.

    All orders if there are that few. Otherwise random ones, each with its reverse,
    which makes the share of any effect of one or two columns exact.
    """
    if columns <= each and factorial(columns) <= each:
        return np.repeat(list(permutations(range(columns))), starts, axis=0)
    forward = np.tile(np.arange(columns), (each // 2 * starts, 1))
    forward = np.random.default_rng(0).permuted(forward, axis=1)
    return np.concatenate([forward, forward[:, ::-1]])
