"""Fitted transforms in a row, and the binning of the features that they give."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.ml.arrays import Codes2D, Floats2D, Ints
from app.ml.data.batch import Batch, Binning
from app.ml.data.documents import NO_DOCUMENTS, DocumentsByFeature
from app.ml.features.base import Transform, content_digest
from app.ml.features.unseen_levels import Imputed, Imputer

# Codes are made from blocks of values that stay in the processor's cache.
_CELLS_AT_ONCE = 65_536
# For so few rows, a call costs more than the cells that it could skip.
_MOST_EAGER_ROWS = 16
# What one batch may keep of the results of pipelines.
_MOST_CACHED_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class FeaturePipeline:
    transforms: tuple[Transform, ...]
    binning: Binning
    imputer: Imputer | None = None

    def transform(self, values: Floats2D, documents: DocumentsByFeature) -> Floats2D:
        for each in self.transforms:
            values = each.transform(values, documents)
        return values

    def then(self, later: FeaturePipeline) -> FeaturePipeline:
        transforms, imputer = self.transforms + later.transforms, later.imputer
        return FeaturePipeline(transforms, later.binning, imputer or self.imputer)

    def batch(
        self, values: Floats2D, documents: DocumentsByFeature = NO_DOCUMENTS
    ) -> Batch:
        return Batch(self.transform(values, documents), self.binning, None, documents)

    def lazy_batch(self, source: Batch) -> Batch:
        return _LazyBatch(source, self) if self.transforms else source

    def impute(self, transformed: Batch) -> Imputed:
        return (
            self.imputer.impute(transformed) if self.imputer else Imputed(transformed)
        )

    def apply(self, batch: Batch) -> Imputed:
        """The batch's rows, ready to be predicted. Equal pipelines share the work."""
        if batch.size > _MOST_EAGER_ROWS or not self.transforms:
            return self.impute(self.lazy_batch(batch))
        if (made := batch.transformed.get(self.fingerprint)) is None:
            values = batch.values
            # Pipelines that only begin alike share those steps.
            for each, key in zip(self.transforms, self._keys, strict=True):
                if (found := batch.transformed.get(key)) is None:
                    found = each.transform(values, batch.documents)
                values = batch.transformed[key] = found
            made = self.impute(Batch(values, self.binning))
            batch.transformed[self.fingerprint] = made
        return made

    @cached_property
    def outputs(self) -> Ints:
        return np.unique(np.concatenate([each.outputs for each in self.transforms]))

    @cached_property
    def fingerprint(self) -> bytes:
        """Equal for equal pipelines, such as those of members fitted on one fold."""
        digest = hashlib.sha256(self.binning.levels)
        digest.update(self.binning.cuts)
        digest.update(b"".join(self._keys) + content_digest(self.imputer))
        return digest.digest()

    @cached_property
    def _keys(self) -> list[bytes]:
        """For each transform, a key for its result."""
        return list(accumulate(each.digest for each in self.transforms))


class _LazyBatch(Batch):
    """Makes only the form that is asked for, and reuses unchanged features' codes."""

    def __init__(self, source: Batch, pipeline: FeaturePipeline) -> None:
        self.size, self.binning = source.size, pipeline.binning
        self._source, self._pipeline, self.transformed = source, pipeline, {}
        self.documents = source.documents

    def __reduce__(self) -> tuple[Any, ...]:
        return _LazyBatch, (self._source, self._pipeline)

    @cached_property
    def values(self) -> Floats2D:
        return self._cached(b"values", self._make_values)

    @cached_property
    def codes(self) -> Codes2D:
        return self._cached(b"codes", self._make_codes)

    def _cached(self, form: bytes, make: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        cache, key = self._source.transformed, self._pipeline.fingerprint + form
        if (made := cache.get(key)) is None:
            made = make()
            if (len(cache) + 1) * made.size <= _MOST_CACHED_CELLS:
                cache[key] = made
        return made

    def _make_values(self) -> Floats2D:
        return self._pipeline.transform(self._source.values, self.documents)

    def _make_codes(self) -> Codes2D:
        source, pipeline, width = self._source, self._pipeline, len(self.binning.levels)
        codes = np.empty((self.size, width), np.uint16)
        codes[:, : len(source.binning.levels)] = source.codes
        step = max(_CELLS_AT_ONCE // width, 1)
        for start in range(0, self.size, step):
            end = min(start + step, self.size)
            block = source if self.size <= step else source.take(np.arange(start, end))
            values = pipeline.transform(block.values, self.documents)
            self.binning.encode_into(codes[start:end], values, pipeline.outputs)
        return codes
