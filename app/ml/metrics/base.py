"""The interface of a metric."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np

from app.ml.arrays import Floats, Floats2D
from app.ml.metrics.scored import Resamples, Scored
from app.ml.task import Task

# A row of terms for each member, and the loss of each weighted mean of those rows.
BlendLoss = tuple[Floats2D, Callable[[Floats2D], Floats]]


class Metric(ABC):
    """Subclass this, and list an instance in `registry`."""

    name: ClassVar[str]
    task: ClassVar[Task]
    greater_is_better: ClassVar[bool] = False
    # False if it moves in steps and so ties often, as a count of right answers does.
    is_smooth: ClassVar[bool] = True
    # True if it is defined only under the objectives whose default it is.
    needs_objective: ClassVar[bool] = False

    @abstractmethod
    def compute(self, resamples: Resamples) -> Floats:
        """The value on each resample; NaN where it is undefined."""

    @property
    def surrogate(self) -> Metric:
        """The metric that searches descend for this one: smooth, and 0 at best."""
        return self

    def on_resamples(self, resamples: Resamples) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return self.compute(resamples)

    def score(self, scored: Scored) -> float:
        return float(self.on_resamples(Resamples.one(scored))[0])

    def loss(self, scored: Scored) -> float:
        """The score, negated if greater is better; infinite if it is undefined."""
        value = self.score(scored)
        if np.isnan(value):
            return np.inf
        return -value if self.greater_is_better else value

    def search_loss(self, scored: Scored) -> float:
        """What a search minimises. It is 0 at best, so gains in it can be relative."""
        smooth = self.surrogate.loss(scored)
        if self.is_smooth:
            return smooth
        # A little of the surrogate tells apart the models that this metric ties.
        shortfall = self.greater_is_better + self.loss(scored)
        return (shortfall if np.isfinite(shortfall) else 0.0) + 0.1 * smooth

    def blend_loss(self, outputs: Sequence[Floats2D], truth: Scored) -> BlendLoss:
        """For ensemble selection. Override it to blend fewer terms than all outputs."""

        def losses(blends: Floats2D) -> Floats:
            shaped = blends.reshape(-1, *outputs[0].shape)
            found = [self.loss(truth.with_outputs(each)) for each in shaped]
            return np.reshape(found, blends.shape[:-1])

        return np.array([each.ravel() for each in outputs]), losses


class ThresholdMetric(Metric):
    """A metric of labels, for which a binary classifier's threshold can be tuned."""

    @abstractmethod
    def by_threshold(self, true_positives: Floats, false_positives: Floats) -> Floats:
        """Anything that rises with the metric, from the weights at each threshold.

        The first threshold calls every row positive.
        """
