"""What `auto`'s candidates would cost to store and serve, and the price put on that."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any, NamedTuple

import numpy as np

from app.ml.features.base import Transform
from app.ml.plan.node import Plan

MOST_BYTES, _MOST_MICROSECONDS = 24_000_000, 1_000
# A lone row finds little in the processor's caches, and pays for a few calls a fit.
_COLD_FACTOR, _MICROSECONDS_OF_FIT = 2.5, 25
# The share by which a model at either limit must beat one that costs nothing.
_PRICE_AT_LIMIT = 0.002
# Past a limit the price is steep: only a model that is far better may go there.
_PRICE_OF_EXCESS = 0.3


class Footprint(NamedTuple):
    # By part: a transform's digest, or the candidate's name for all the rest.
    sizes: Mapping[bytes | str, int] = {}
    microseconds: float = 0.0  # for one row

    @classmethod
    def of(cls, plan: Plan, name: str, fits: int) -> Footprint:
        microseconds = _COLD_FACTOR * plan.cost + _MICROSECONDS_OF_FIT * fits
        return cls(_sizes(plan, name), microseconds)


def price_of(members: Sequence[Footprint]) -> float:
    """As a share of the loss. A transform that several members have is stored once."""
    sizes = {part: size for each in members for part, size in each.sizes.items()}
    microseconds = sum(each.microseconds for each in members)
    shares = (sum(sizes.values()) / MOST_BYTES, microseconds / _MOST_MICROSECONDS)
    excess = max(*shares, 1.0) - 1
    return _PRICE_AT_LIMIT * sum(shares) + _PRICE_OF_EXCESS * excess


def _sizes(plan: Plan, name: str) -> dict[bytes | str, int]:
    sizes: dict[bytes | str, int] = {name: 0}
    seen: set[int] = set()
    waiting: list[tuple[Any, bytes | str]] = [(plan, name)]
    while waiting:
        value, part = waiting.pop()
        if isinstance(value, Transform):
            if value.digest in sizes:
                continue
            part = value.digest
            sizes[part] = 0
        if isinstance(value, np.ndarray) and id(value) not in seen:
            seen.add(id(value))
            sizes[part] += value.nbytes
        elif isinstance(value, tuple):
            waiting += [(item, part) for item in value]
        elif is_dataclass(value):
            waiting += [(getattr(value, f.name), part) for f in fields(value)]
    return sizes
