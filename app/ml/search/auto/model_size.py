"""How large a model would be with some of `auto`'s candidates in it."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from app.ml.features.base import Transform
from app.ml.plan.node import Plan

MOST_BYTES = 24_000_000

# Bytes by part: a transform's digest, or the candidate's name for all the rest.
type Sizes = Mapping[bytes | str, int]


def stored_sizes(plan: Plan, name: str) -> Sizes:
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


def total_bytes(members: Iterable[Sizes]) -> int:
    """A transform that several members have is stored once."""
    return sum({part: n for sizes in members for part, n in sizes.items()}.values())
