"""What our booster and XGBoost share: their targets, and the link in their plans."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from app.errors import InvalidInputError
from app.ml.arrays import Bools, Floats2D
from app.ml.learners.base import Learner, Setup
from app.ml.objectives.base import Objective
from app.ml.plan.forest import Forest
from app.ml.plan.node import Plan
from app.ml.plan.wrappers import with_link
from app.spec.learners import Boosts

# Targets are standardised, so no sound fit comes near this.
_LARGEST_SCORE = 1e20


class Booster[Spec: Boosts](Learner[Spec]):
    """A step is one round of boosting."""

    def __init__(self, setup: Setup[Spec]) -> None:
        super().__init__(setup)
        sample = self.sample
        self.objective.check(sample.targets)
        self.targets = self.objective.encode(
            sample.targets, sample.weights, sample.table.classes
        )
        self._rounds = 0
        self._offsets: dict[int, float] = {}  # by the number of rounds

    @property
    def objective(self) -> Objective:
        return self.sample.table.objective

    @property
    def is_set(self) -> Bools:
        """By feature: whether a split may choose freely among its levels."""
        sample, most = self.sample, self.spec.max_set_levels
        levels = sample.table.batch.binning.levels[sample.features]
        return np.logical_and(sample.is_categorical, most is None or levels <= most)

    @abstractmethod
    def _validation_scores(self) -> Floats2D:
        """The plan's raw scores so far, of shape (rows, outputs)."""

    @abstractmethod
    def _forest(self, rounds: int) -> Forest:
        """The trees that give the plan's raw scores."""

    @abstractmethod
    def _training_scores(self) -> Floats2D:
        """The training rows' scores so far, in the units of the encoded targets."""

    def _offset(self, rounds: int) -> float:
        """Under a log link, what gives the training rows' predictions their total."""
        if self.objective.tweedie_power is None:
            return 0.0
        if rounds == self._rounds and rounds not in self._offsets:
            self._offsets[rounds] = self.objective.offset(
                self.targets.values, self._training_scores()[:, 0], self.sample.weights
            )
        return self._offsets[rounds]

    def _validation_outputs(self) -> Floats2D:
        raw = self._validation_scores() + self._offset(self._rounds)
        return link.inverse(raw) if (link := self.objective.link) else raw

    def _plan(self, steps: int) -> Plan:
        forest = self._forest(steps)
        forest = replace(forest, bias=forest.bias + self._offset(steps))
        return with_link(forest, self.objective.link)

    def _refuse_divergence(self, scores: Floats2D) -> None:
        """For scores or leaves in the units of the encoded targets."""
        if not (np.abs(scores) < _LARGEST_SCORE).all():
            raise self._divergence()

    def _divergence(self) -> InvalidInputError:
        return InvalidInputError(
            "diverged",
            "Boosting diverged: its errors grew with every round. Lower its "
            f"'learning_rate' from {dict(self.spec)['learning_rate']:g}.",
        )
