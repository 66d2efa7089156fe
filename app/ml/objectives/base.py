"""The interface of an objective, and of its link function."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from app.errors import InvalidInputError
from app.ml.arrays import Floats, Floats2D, Ints
from app.ml.kernels.boosting.losses import GIVEN
from app.ml.onnx_graph import Name, OnnxGraph
from app.ml.task import Task

# A raw score that softmax turns into a probability of 0.
_ABSENT_CLASS_SCORE = -1e3


class Link(Protocol):
    """A frozen dataclass, which is stored in plans by its `name` and its fields."""

    name: ClassVar[str]

    def inverse(self, raw: Floats2D) -> Floats2D:
        """Predictions from raw scores, both of shape (rows, outputs)."""

    def inverse_onnx(self, graph: OnnxGraph, raw: Name) -> Name: ...


@dataclass(frozen=True, eq=False)
class EncodedTargets:
    """Targets as a learner fits them, and how its raw scores map to a plan's outputs.

    A plan's raw score k is `scores[:, j] * scale + offsets[k]`, if `outputs[j] == k`.
    """

    values: Floats
    outputs: Ints  # for each of the learner's scores; two classes need only one
    offsets: Floats  # for each of the plan's outputs
    scale: float = 1.0

    @classmethod
    def of_numbers(
        cls, targets: Floats, centre: float = 0.0, scale: float = 1.0
    ) -> EncodedTargets:
        values = (targets - centre) / scale
        return cls(values, np.zeros(1, np.int64), np.array([centre]), scale)

    @classmethod
    def of_classes(cls, targets: Floats, classes: int) -> EncodedTargets:
        """Labels are renumbered from 0, since a draw or a fold may lack some."""
        labels = targets.astype(np.int64)
        present = np.bincount(labels, minlength=classes) > 0
        outputs = np.flatnonzero(present)
        return cls(
            present.cumsum(dtype=float)[labels] - 1,
            outputs[1:] if len(outputs) == 2 else outputs,
            np.where(present, 0.0, _ABSENT_CLASS_SCORE),
        )

    def decode(self, scores: Floats2D) -> Floats2D:
        """The plan's raw scores, from the learner's."""
        raw = np.tile(self.offsets, (len(scores), 1))
        raw[:, self.outputs] += scores.astype(float) * self.scale
        return raw


class Objective(ABC):
    """Subclass this, and list an instance in `registry`.

    Its methods take encoded targets of shape (rows,), and raw scores (rows, scores).
    """

    name: ClassVar[str]
    task: ClassVar[Task]
    default_metric: ClassVar[str]
    link: ClassVar[Link | None] = None  # None is the identity
    valid_targets: ClassVar[tuple[float, float]] = (-np.inf, np.inf)  # ends included
    # Which of the booster's compiled losses gives the same as `gradients`, if any.
    # A subclass that changes `gradients` must set this again.
    compiled_as: ClassVar[int] = GIVEN
    # If set, a tree's leaf is refitted to this quantile of its rows' residuals.
    leaf_quantile: float | None = None
    quantiles: tuple[float, ...] = ()  # the levels that a model answers with, ascending
    tweedie_power: float | None = None  # set for the losses with a log link

    def configured(self, parameters: Mapping[str, Any]) -> Objective:
        """This loss with its own parameters, if any, from a spec's or a job's."""
        return self

    def encode(self, targets: Floats, weights: Floats, classes: int) -> EncodedTargets:
        return EncodedTargets.of_numbers(targets)

    def check(self, targets: Floats) -> None:
        low, high = self.valid_targets
        if (wrong := targets[(targets < low) | (targets > high)]).size:
            detail = (
                f"The loss '{self.name}' needs targets {self._valid_range}, and one is "
                f"{wrong[0]:g}."
            )
            raise InvalidInputError("invalid_target", detail, ("target",))

    @property
    def _valid_range(self) -> str:
        return "from {:g} to {:g}".format(*self.valid_targets)

    def offset(self, targets: Floats, raw: Floats, weights: Floats) -> float:
        """What to add to all of a fit's raw scores, if it can end too high or low."""
        return 0.0

    def newton_terms(self, targets: Floats, raw: Floats2D) -> tuple[Floats2D, Floats2D]:
        """As `gradients`, for a booster that does not refit its leaves."""
        return self.gradients(targets, raw)

    @abstractmethod
    def baseline(self, targets: Floats, weights: Floats) -> Floats:
        """The constant raw scores with the lowest loss, from which boosting starts."""

    @abstractmethod
    def gradients(self, targets: Floats, raw: Floats2D) -> tuple[Floats2D, Floats2D]:
        """Each row's unweighted gradient and diagonal hessian, shaped like `raw`."""
