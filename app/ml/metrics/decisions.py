"""From probabilities to the class that a row is given."""

import numpy as np

from app.ml.arrays import Floats, Floats2D, Ints


def choose_classes(
    probabilities: Floats2D, positive: int | None, threshold: float | Floats | None
) -> Ints:
    """Each row's class: `positive` from `threshold` up, or else the likeliest."""
    if positive is None or threshold is None:
        return np.asarray(probabilities.argmax(axis=1))
    is_second = np.greater_equal if positive else np.less
    chosen: Ints = is_second(probabilities[:, positive], threshold).astype(np.int64)
    return chosen
