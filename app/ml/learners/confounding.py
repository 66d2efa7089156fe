"""The part of each row's time that its other features do not give away.

A season, or a changing mix of shops, moves the target as time passes, and so tilts a
plain line. A slope that is measured along this part compares like rows with like.
"""

import numpy as np

from app.ml.arrays import Floats, Ints
from app.ml.data.batch import NUMERIC, Batch
from app.ml.data.sample import Sample
from app.ml.data.splits import at_most

# Of time's variance. A feature that explains less can hardly tilt a line, and features
# that explain more are a clock themselves.
_LEAST_SHARE, _MOST_SHARE = 0.005, 0.8
_STEPS_OF_NUMBER = 24
_MOST_FEATURES, _SWEEPS = 8, 4
_SCREENED_ROWS = 2_000


def unexplained_times(sample: Sample, times: Floats) -> Floats | None:
    """What steps in the features leave of `times`, which have a weighted mean of 0.

    None if no feature drifts with time, short of being a clock.
    """
    batch, weights = sample.batch(), sample.weights
    least = (1 - _MOST_SHARE) * (weights @ times**2)
    left, kept = times, list[Ints]()
    for feature in _drifting(sample, times):
        steps = _steps(batch, feature)
        rest = _within(steps, left, weights)
        if weights @ rest**2 > least:
            left, kept = rest, [*kept, steps]
    for steps in kept * _SWEEPS:
        left = _within(steps, left, weights)
    return left if kept and weights @ (left * times) > least else None


def _drifting(sample: Sample, times: Floats) -> list[int]:
    """The features that say most about time, beyond what they would by chance."""
    rng = np.random.default_rng(sample.table.seed)
    positions = at_most(_SCREENED_ROWS, np.arange(len(sample)), rng)
    few, times = sample.at(positions), times[positions]
    batch, weights, shares = few.batch(), few.weights, {}
    variance = weights @ times**2 / len(few)
    for feature in sample.features.tolist():
        steps = _steps(batch, feature)
        if variance and (free := len(few) - np.count_nonzero(np.bincount(steps))):
            left = weights @ _within(steps, times, weights) ** 2 / free
            shares[feature] = 1 - left / variance
    drifting = [f for f, share in shares.items() if _LEAST_SHARE < share < _MOST_SHARE]
    return sorted(drifting, key=shares.__getitem__, reverse=True)[:_MOST_FEATURES]


def _steps(batch: Batch, feature: int) -> Ints:
    """Each row's level, or its range of a number. Gaps have a step of their own."""
    codes, bins = batch.codes[:, feature].astype(np.int64), batch.binning.bins[feature]
    if batch.binning.levels[feature] != NUMERIC:
        return codes
    steps: Ints = -(-codes * _STEPS_OF_NUMBER // bins)
    return steps


def _within(steps: Ints, values: Floats, weights: Floats) -> Floats:
    """The values, less the mean of their step."""
    sums, sizes = np.bincount(steps, weights * values), np.bincount(steps, weights)
    return values - sums[steps] / sizes[steps]
