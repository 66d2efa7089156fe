"""Early stopping: keep the step with the lowest loss, and stop once gains dry up.

Boosters, neural nets and the candidates of `auto` all stop by this one rule.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from app.ml.arrays import Floats2D
from app.ml.data.sample import Sample
from app.ml.learners.base import Learner
from app.ml.metrics.regression import PinballLoss
from app.spec.node import EarlyStoppingRule


@dataclass
class EarlyStopping:
    """Stops `patience` steps after the last gain, plus a share of those before it."""

    patience: int
    patience_share: float = 0.0
    best_loss: float = np.inf
    best_step: int = 0
    step: int = 0
    _last_gain: int = 0

    def update(self, step: int, loss: float, tolerance: float = 0.0) -> bool:
        """Whether this loss is the best yet. It is a gain if by over `tolerance`."""
        self.step = step
        if loss < self.best_loss - tolerance:
            self._last_gain = step
        if is_best := loss < self.best_loss:
            self.best_loss, self.best_step = loss, step
        return is_best

    @property
    def should_stop(self) -> bool:
        return self.step >= (1 + self.patience_share) * self._last_gain + self.patience


def best_steps(
    learner: Learner[Any], validation: Sample, rule: EarlyStoppingRule
) -> int:
    """The number of steps that is best for the job's metric on the validation rows."""
    stopping, most = EarlyStopping(rule.patience), int(learner.spec.steps)
    for step in range(1, most + 1):
        learner.step(learner.context)
        learner.context.advance(1 / most)
        stopping.update(step, _loss(learner.validation_outputs(), validation, rule))
        if stopping.best_step and stopping.should_stop:
            break
    # A metric can be undefined on a few rows, and then nothing speaks for stopping.
    return stopping.best_step or most


def _loss(outputs: Floats2D, validation: Sample, rule: EarlyStoppingRule) -> float:
    scored = validation.scored(outputs)
    if rule.quantile is None or scored.quantiles:
        return validation.table.metric.loss(scored)
    # This booster alone fits a quantile, for which the job's metric is not made.
    return PinballLoss().loss(replace(scored, quantiles=(rule.quantile,)))
