"""A sample's targets as columns of numbers, for transforms that learn from them."""

import numpy as np

from app.ml.arrays import Floats2D
from app.ml.data.sample import Sample
from app.ml.kernels.moments import moments


def target_columns(sample: Sample, most: int | None = None) -> Floats2D:
    """Of shape (columns, rows): standardised numbers, or a 0 or 1 for each class.

    Two classes need one column. Of more, the `most` commonest get one each.
    """
    if not sample.table.classes:
        means, deviations, _ = moments(sample.targets[:, None], sample.weights)
        scale = deviations[0] if np.isfinite(deviations[0]) else 1.0
        return np.asarray((sample.targets[None] - means[0]) / scale)
    counts = np.bincount(sample.labels)
    present = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    classes = present[-1:] if len(present) <= 2 else present[:most]
    return np.asarray(sample.labels == classes[:, None], float)
