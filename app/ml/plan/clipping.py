"""Keeping a regression's predictions within its bounds."""

import numpy as np
from numpy.typing import NDArray

type Limits = tuple[float | None, float | None]  # the lowest and highest, if any

UNBOUNDED: Limits = (None, None)


def clipped(values: NDArray[np.float64], limits: Limits) -> NDArray[np.float64]:
    # `np.clip` takes several microseconds more, which a single row would notice.
    low, high = limits
    if low is not None:
        values = np.maximum(values, low)
    return values if high is None else np.minimum(values, high)
