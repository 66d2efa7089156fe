"""Multiple imputation of unseen levels, for trees that had no rows to learn them from.

A tree would send such a level down one side of each split, and so score it as one
particular known level. Instead its row is copied, each copy gets another rare level,
and the copies' outputs are averaged.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.ml.arrays import Codes2D, Floats2D, Ints, Ints2D
from app.ml.data.batch import Batch
from app.ml.kernels.categories import rows_with_missing
from app.ml.kernels.tree_layout import FIRST_LEVEL_CODE, MISSING_CODE

_NO_ROWS = np.empty(0, np.int64)


class Imputed(NamedTuple):
    """Some rows, followed by the copies of each one that has an unseen level."""

    batch: Batch
    copied: Ints = _NO_ROWS
    copies: int = 0  # of each

    @property
    def origins(self) -> Ints:
        """For each row of `batch`, the row that it is or is a copy of."""
        rows = self.batch.size - len(self.copied) * self.copies
        return np.append(np.arange(rows), self.copied.repeat(self.copies))

    def averaged(self, outputs: Floats2D) -> Floats2D:
        """The original rows' outputs, from those of `batch`."""
        if not self.copies:
            return outputs
        rows = len(outputs) - len(self.copied) * self.copies
        copies = outputs[rows:].reshape(len(self.copied), self.copies, -1)
        averaged = outputs[:rows].copy()
        # A running sum has one order, whatever the size of the batch.
        averaged[self.copied] = (copies / self.copies).cumsum(axis=1)[:, -1]
        return averaged


@dataclass(frozen=True, eq=False)
class Imputer:
    features: Ints
    levels: Ints2D  # (copies, features): what each copy gets in place of NaN

    def impute(self, batch: Batch) -> Imputed:
        if not len(rows := rows_with_missing(batch.codes, self.features)):
            return Imputed(batch)
        return Imputed(_WithCopies(batch, rows, self), rows, len(self.levels))


class _WithCopies(Batch):
    def __init__(self, source: Batch, rows: Ints, imputer: Imputer) -> None:
        self.size = source.size + len(rows) * len(imputer.levels)
        self.binning, self.documents = source.binning, source.documents
        self.transformed = {}
        self._source, self._rows, self._imputer = source, rows, imputer

    @cached_property
    def values(self) -> Floats2D:
        return self._with_copies(self._source.values, self._imputer.levels)

    @cached_property
    def codes(self) -> Codes2D:
        codes = self._imputer.levels + FIRST_LEVEL_CODE
        return self._with_copies(self._source.codes, codes)

    def _with_copies(self, cells: NDArray[Any], filling: Ints2D) -> NDArray[Any]:
        rows, features = self._rows, self._imputer.features
        is_unseen = self._source.codes[rows[:, None], features] == MISSING_CODE
        copies = cells[rows, None].repeat(len(filling), axis=1)
        own = copies[:, :, features]
        copies[:, :, features] = np.where(is_unseen[:, None], filling, own)
        return np.concatenate([cells, copies.reshape(-1, cells.shape[1])])
