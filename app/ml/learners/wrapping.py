"""A learner that stands around others, which see other targets or another loss."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from app.ml.arrays import Floats2D
from app.ml.context import Context
from app.ml.data.sample import Sample
from app.ml.learners.base import Learner, Setup
from app.ml.plan.node import Plan
from app.spec.node import Node

type Start = Callable[[Setup[Node]], Learner[Any]]


class Wrapper(Learner[Node]):
    """Starts the same spec on each of some samples, and takes their steps together."""

    def __init__(
        self, setup: Setup[Node], start: Start, samples: Sequence[Sample]
    ) -> None:
        super().__init__(setup, fits_transforms=False)
        self._inner = [start(setup._replace(sample=sample)) for sample in samples]

    @abstractmethod
    def _joined_outputs(self, outputs: list[Floats2D]) -> Floats2D:
        """The validation rows' outputs, from the inner learners'."""

    @abstractmethod
    def _joined_plan(self, plans: list[Plan]) -> Plan: ...

    def step(self, context: Context) -> None:
        for learner in self._inner:
            learner.step(context)

    def take_steps(self, steps: int, context: Context, share: float = 0.0) -> None:
        for learner in self._inner:
            learner.take_steps(steps, context, share / len(self._inner))

    def _validation_outputs(self) -> Floats2D:
        return self._joined_outputs([each.validation_outputs() for each in self._inner])

    def _plan(self, steps: int) -> Plan:
        return self._joined_plan([each.plan(steps) for each in self._inner])

    def run(self, steps: int, share: float) -> Plan:
        share /= len(self._inner)
        return self._joined_plan([each.run(steps, share) for each in self._inner])
