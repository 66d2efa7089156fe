"""Fitted transforms in a row, and the binning of the features that they give."""

import hashlib
import pickle
from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.ml.arrays import Codes2D, Floats2D, Ints
from app.ml.data.batch import Batch, Binning
from app.ml.features.base import Transform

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

    def transform(self, values: Floats2D) -> Floats2D:
        for each in self.transforms:
            values = each.transform(values)
        return values

    def then(self, later: FeaturePipeline) -> FeaturePipeline:
        return FeaturePipeline(self.transforms + later.transforms, later.binning)

    def batch(self, values: Floats2D) -> Batch:
        return Batch(self.transform(values), self.binning)

    def apply(self, batch: Batch) -> Batch:
        """The batch's rows, transformed. Equal pipelines share the work."""
        if not self.transforms:
            return batch
        if batch.size > _MOST_EAGER_ROWS:
            return _LazyBatch(batch, self)
        if (made := batch.transformed.get(self.fingerprint)) is None:
            made = batch.transformed[self.fingerprint] = self.batch(batch.values)
        return made

    @cached_property
    def outputs(self) -> Ints:
        return np.unique(np.concatenate([each.outputs for each in self.transforms]))

    @cached_property
    def fingerprint(self) -> bytes:
        """Equal for equal pipelines, such as those of members fitted on one fold."""
        digest = hashlib.sha256(self.binning.levels)
        digest.update(self.binning.cuts)
        for each in self.transforms:
            digest.update(each.name.encode())
            for part in astuple(each):  # type: ignore[call-overload]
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
