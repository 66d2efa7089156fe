"""What each possible threshold calls positive, for curves and for tuning."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.ml.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class OperatingPoints:
    """For each distinct score, descending: the weight of the rows that reach it."""

    scores: Floats
    true_positives: Floats
    false_positives: Floats

    @classmethod
    def of(cls, scores: Floats, is_positive: Bools, weights: Floats) -> Self:
        levels, level = np.unique(-scores, return_inverse=True)
        true_positives, false_positives = (
            np.bincount(level, weights * side).cumsum(dtype=np.float64)
            for side in (is_positive, ~is_positive)
        )
        return cls(-levels, true_positives, false_positives)

    @property
    def called(self) -> Floats:
        return self.true_positives + self.false_positives

    @property
    def precision(self) -> Floats:
        return self.true_positives / self.called

    @property
    def recall(self) -> Floats:
        return self.true_positives / float(self.true_positives[-1])

    @property
    def thresholds(self) -> Floats:
        """Midway from each score to the next lower one."""
        midway: Floats = (self.scores + np.append(self.scores[1:], 0)) / 2
        return midway

    @property
    def above_all(self) -> float:
        """The threshold that calls no row, unless one has a score of 1."""
        return float(self.scores[0] + 1) / 2
