"""The stored form of a version's histograms: compressed, since most bins are empty."""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable
from datetime import datetime
from functools import reduce
from typing import NamedTuple

import numpy as np

from app.ml.arrays import Ints

_COUNT = np.dtype("<i8")


class StoredCounts(NamedTuple):
    first_at: datetime
    rows: int
    counts: str  # from `encode`


def encode(counts: Ints) -> str:
    return b64encode(zlib.compress(counts.astype(_COUNT).tobytes(), 1)).decode()


def total(encoded: Iterable[str]) -> Ints:
    """The sum of one or more of `encode`'s results."""
    each = (np.frombuffer(zlib.decompress(b64decode(text)), _COUNT) for text in encoded)
    return reduce(np.add, each)
