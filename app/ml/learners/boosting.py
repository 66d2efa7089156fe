"""What the LightGBM and XGBoost learners share: targets, threads, and the plan."""

from abc import abstractmethod
from typing import Any

import numpy as np

from app.errors import InvalidInputError
from app.ml.arrays import Floats, Floats2D
from app.ml.context import Context
from app.ml.learners.base import Learner, Setup
from app.ml.learners.booster_matrix import BoosterMatrix
from app.ml.learners.thread_tuning import ThreadTuner
from app.ml.learners.treelite_import import to_forest
from app.ml.objectives.base import Objective
from app.ml.plan.node import Plan
from app.ml.plan.wrappers import with_link
from app.spec.learners import Boosts

# Targets are standardised, so no sound fit comes near this.
_LARGEST_SCORE = 1e20


class Booster[Spec: Boosts](Learner[Spec]):
    """A step is one round of boosting."""

    def __init__(self, setup: Setup[Spec]) -> None:
        super().__init__(setup)
        sample, table = self.sample, self.sample.table
        self.objective.check(sample.targets)
        self.targets = self.objective.encode(
            sample.targets, sample.weights, table.classes
        )
        self.weights = None if (sample.weights == 1).all() else sample.weights
        self.seed = self.context.seed % 2**31
        self.matrix = BoosterMatrix.of(self.spec, sample)
        # Raw scores that boosting starts from, unless the library keeps them itself.
        self.baseline: Floats = np.zeros(len(self.targets.outputs))
        with self.context.all_threads_or_one() as threads:
            self._tuner = ThreadTuner(threads, len(sample) * len(sample.features))
            self._start(self._tuner.most)

    @property
    def objective(self) -> Objective:
        return self.sample.table.objective

    @abstractmethod
    def _start(self, threads: int) -> None:
        """Hand the rows to the library. No round will use more than `threads`."""

    @abstractmethod
    def _add_round(self, threads: int) -> None: ...

    @abstractmethod
    def _validation_scores(self) -> Floats2D:
        """The library's raw scores, of shape (rows, scores)."""

    @abstractmethod
    def _to_treelite(self, rounds: int, threads: int) -> Any: ...

    def step(self, context: Context) -> None:
        with context.all_threads_or_one() as idle, self._tuner.timing(idle) as threads:
            self._add_round(threads)

    def _validation_outputs(self) -> Floats2D:
        self._refuse_divergence(scores := self._validation_scores())
        raw = self.targets.decode(scores + self.baseline)
        return link.inverse(raw) if (link := self.objective.link) else raw

    def _plan(self, steps: int) -> Plan:
        with self.context.all_threads_or_one() as threads:
            model = self._to_treelite(steps, min(threads, self._tuner.most))
        forest = to_forest(model, self.matrix, self.targets, self.baseline)
        self._refuse_divergence(forest.values / self.targets.scale)
        return with_link(forest, self.objective.link)

    def _refuse_divergence(self, scores: Floats2D) -> None:
        if not (np.abs(scores) < _LARGEST_SCORE).all():
            raise InvalidInputError(
                "diverged",
                "Boosting diverged: its errors grew with every round. Lower its "
                f"'learning_rate' from {dict(self.spec)['learning_rate']:g}.",
            )
