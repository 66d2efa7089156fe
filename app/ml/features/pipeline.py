"""Fitted transforms in a row, and the binning of the features that they give."""

import hashlib
import pickle
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.ml.arrays import Codes2D, Floats2D, Ints
from app.ml.data.batch import Batch, Binning
from app.ml.features.base import Transform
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

    def transform(self, values: Floats2D) -> Floats2D:
        for each in self.transforms:
            values = each.transform(values)
        return values

    def then(self, later: FeaturePipeline) -> FeaturePipeline:
        transforms, imputer = self.transforms + later.transforms, later.imputer
        return FeaturePipeline(transforms, later.binning, imputer or self.imputer)

    def batch(self, values: Floats2D) -> Batch:
        return Batch(self.transform(values), self.binning)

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
            made = self.impute(self.batch(batch.values))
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
        steps: list[Any] = [*self.transforms, self.imputer]
        for each in filter(None, steps):
            digest.update(type(each).__name__.encode())
            for part in (getattr(each, field.name) for field in fields(each)):
                is_array = isinstance(part, np.ndarray)
                digest.update(pickle.dumps(part.tobytes() if is_array else part))
        return digest.digest()


class _LazyBatch(Batch):
    """Makes only the form that is asked for, and reuses unchanged features' codes."""

    def __init__(self, source: Batch, pipeline: FeaturePipeline) -> None:
        self.size, self.binning = source.size, pipeline.binning
        self._source, self._pipeline, self.transformed = source, pipeline, {}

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
        return self._pipeline.transform(self._source.values)

    def _make_codes(self) -> Codes2D:
        source, pipeline, width = self._source, self._pipeline, len(self.binning.levels)
        codes = np.empty((self.size, width), np.uint16)
        codes[:, : len(source.binning.levels)] = source.codes
        step = max(_CELLS_AT_ONCE // width, 1)
        for start in range(0, self.size, step):
            end = min(start + step, self.size)
            block = source if self.size <= step else source.take(np.arange(start, end))
            values = pipeline.transform(block.values)
            self.binning.encode_into(codes[start:end], values, pipeline.outputs)
        return codes
