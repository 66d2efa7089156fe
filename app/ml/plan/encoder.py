"""From a model's columns to its features: a datetime becomes several."""

from dataclasses import dataclass
from functools import cached_property

from app.ml.arrays import Floats2D, Ints
from app.ml.data.batch import Batch, Binning
from app.ml.kernels.calendar import calendar_parts


@dataclass(frozen=True, eq=False)
class Encoder:
    """The first features are the columns themselves; calendar parts follow them."""

    sources: Ints  # each feature's column
    parts: Ints  # each feature's calendar part; see kernels.encoding
    space: Binning

    @cached_property
    def _has_parts(self) -> bool:
        return bool(self.parts.any())

    def batch(self, values: Floats2D) -> Batch:
        if self._has_parts:
            values = calendar_parts(values, self.sources, self.parts)
        return Batch(values, self.space)
