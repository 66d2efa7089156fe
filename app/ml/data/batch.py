"""Rows of features, in the two forms that plan nodes read: values and tree codes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from app.ml.arrays import Codes2D, Floats, Floats2D, Ints
from app.ml.data.documents import NO_DOCUMENTS, DocumentsByFeature
from app.ml.kernels.binning import encode
from app.ml.kernels.tree_layout import FIRST_LEVEL_CODE

NUMERIC = -1


@dataclass(frozen=True, eq=False)
class Binning:
    """How each feature's values map to the codes that trees test."""

    levels: Ints  # a category's number of levels with a code, or NUMERIC
    cuts: Floats  # the numeric features' cut points, end to end
    cut_starts: Ints

    @cached_property
    def features(self) -> Ints:
        return np.arange(len(self.levels))

    @cached_property
    def bins(self) -> Ints:
        """How many codes each feature has, the missing one included."""
        numeric = np.diff(self.cut_starts) + 2
        return np.where(self.levels == NUMERIC, numeric, self.levels + FIRST_LEVEL_CODE)

    def cuts_of(self, feature: int) -> Floats:
        return self.cuts[self.cut_starts[feature] : self.cut_starts[feature + 1]]

    def encode(self, values: Floats2D) -> Codes2D:
        codes = np.empty(values.shape, np.uint16)
        encode(values, self.features, self.levels, self.cuts, self.cut_starts, codes)
        return codes

    def encode_into(self, codes: Codes2D, values: Floats2D, features: Ints) -> None:
        """Overwrite the codes of these features only."""
        encode(values, features, self.levels, self.cuts, self.cut_starts, codes)


class Batch:
    """Rows of shape (rows, features). Codes are computed when first asked for.

    In `values`, NaN is missing and a category is its index, or negative if unknown.
    `documents` has the terms of these rows' texts, and perhaps of others.
    """

    def __init__(
        self,
        values: Floats2D,
        binning: Binning,
        codes: Codes2D | None = None,
        documents: DocumentsByFeature = NO_DOCUMENTS,
    ) -> None:
        self.size = len(values)
        self.binning, self.documents = binning, documents
        self._values = values
        self._codes = codes
        self.transformed: dict[bytes, Any] = {}  # the cache of `features.pipeline`

    @property
    def values(self) -> Floats2D:
        return self._values

    @property
    def codes(self) -> Codes2D:
        if self._codes is None:
            self._codes = self.binning.encode(self._values)
        return self._codes

    def take(self, rows: Ints) -> Batch:
        return _Selection(self, rows)


class _Selection(Batch):
    """Rows of another batch, gathered only in the form that is asked for."""

    def __init__(self, source: Batch, rows: Ints) -> None:
        self.size, self.binning = len(rows), source.binning
        self._source, self._rows, self.documents = source, rows, source.documents
        self._codes, self.transformed = None, {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _Selection, (self._source, self._rows)

    @property
    def values(self) -> Floats2D:
        return self._source.values.take(self._rows, axis=0)

    @property
    def codes(self) -> Codes2D:
        if self._codes is None:
            self._codes = self._source.codes.take(self._rows, axis=0)
        return self._codes

    def take(self, rows: Ints) -> Batch:
        return _Selection(self._source, self._rows[rows])
