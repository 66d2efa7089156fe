"""From probabilities to the class that a row is given."""

import numpy as np

from app.ml.arrays import Floats, Floats2D, Ints
from app.ml.kernels.combining import likeliest_or_positive


def choose_classes(
    probabilities: Floats2D, positive: int | None, threshold: float | Floats | None
) -> Ints:
    """Each row's class: `positive` from `threshold` up, or else the likeliest."""
    rule = decision_rule(positive, threshold)
    return likeliest_or_positive(np.ascontiguousarray(probabilities), *rule)


def decision_rule(
    positive: int | None, threshold: float | Floats | None
) -> tuple[int, Floats]:
    """These as `likeliest_or_positive` takes them."""
    if positive is None or threshold is None:
        return -1, np.empty(0)
    return positive, np.ascontiguousarray(threshold, float)
