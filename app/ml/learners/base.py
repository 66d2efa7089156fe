"""The interface of every learner and ensemble: one fit, which proceeds in steps."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from app.ml.arrays import Floats, Floats2D
from app.ml.context import Context
from app.ml.data.batch import Batch
from app.ml.data.sample import Sample
from app.ml.features.fitting import fit_transforms
from app.ml.plan.combining import Constant
from app.ml.plan.node import Plan
from app.ml.plan.wrappers import with_pipeline
from app.spec.node import Node

# `fitting.fit`. Ensembles are given it, since that module imports them.
type Fit = Callable[[Node, Sample, Context], Plan]

# What rows that are all 0 predict under a log link, as a share of the overall mean.
_LEAST_MEAN = 0.01


class Setup[Spec: Node](NamedTuple):
    spec: Spec
    sample: Sample
    validation: Batch | None  # rows to predict between steps
    context: Context
    fit: Fit


class Learner[Spec: Node](ABC):
    """Subclass this, and list it in `fitting.LEARNERS`.

    It fits the feature transforms on its own training rows. A subclass sees only
    transformed rows, and its plan is wrapped so that requests take the same path.
    """

    def __init__(self, setup: Setup[Spec], *, fits_transforms: bool = True) -> None:
        self.spec, self.context = setup.spec, setup.context
        inputs = setup.spec.inputs if fits_transforms else None
        features = fit_transforms(setup.sample, inputs, setup.spec.derived)
        self.sample, self._pipeline = features.sample, features.pipeline
        self._imputed = (
            self._pipeline.apply(setup.validation) if setup.validation else None
        )
        self.validation = self._imputed.batch if self._imputed else None
        self.fit_member = setup.fit

    @abstractmethod
    def step(self, context: Context) -> None:
        """Add a round, a pass or a member."""

    @abstractmethod
    def _validation_outputs(self) -> Floats2D: ...

    @abstractmethod
    def _plan(self, steps: int) -> Plan: ...

    @property
    def has_converged(self) -> bool:
        """Whether further steps would change nothing."""
        return False

    def validation_outputs(self) -> Floats2D:
        """The outputs for the validation rows so far, of shape (rows, outputs)."""
        assert self._imputed is not None
        return self._imputed.averaged(self._validation_outputs())

    def plan(self, steps: int) -> Plan:
        """The model after the last step, or after one whose outputs were asked for."""
        return with_pipeline(self._pipeline, self._plan(steps))

    def take_steps(self, steps: int, context: Context, share: float = 0.0) -> None:
        """Take several steps, which are `share` of the context's work."""
        for _ in range(steps):
            self.step(context)
            context.advance(share / steps)
            if self.has_converged:
                break

    def run(self, steps: int, share: float) -> Plan:
        """Take all the steps, and give the model."""
        self.take_steps(steps, self.context, share)
        return self.plan(steps)


class OneStepLearner[Spec: Node](Learner[Spec]):
    """A learner that is fitted all at once."""

    @abstractmethod
    def fit(self) -> Plan: ...

    @cached_property
    def _fitted(self) -> Plan:
        return self.fit()

    def step(self, context: Context) -> None:
        self._plan(1)

    def _validation_outputs(self) -> Floats2D:
        assert self.validation is not None
        return self._fitted.predict(self.validation)

    def _plan(self, steps: int) -> Plan:
        return self._fitted

    def run(self, steps: int, share: float) -> Plan:
        return self.plan(steps)


class ConstantLearner(OneStepLearner[Node]):
    """Stands in for any spec if all targets are equal, as in a small draw or fold."""

    def fit(self) -> Plan:
        target, classes = self.sample.targets[:1], self.sample.table.classes
        if classes:
            return Constant((np.arange(classes) == target) * 1.0)
        return Constant(kept_positive(target, self.sample))


def kept_positive(means: Floats, sample: Sample) -> Floats:
    """Means of some of the sample's targets, which under a log link may not be 0."""
    if sample.table.objective.tweedie_power is None:
        return means
    mean = np.average(sample.targets, weights=sample.weights)
    least = _LEAST_MEAN * (mean or sample.table.targets.mean() or _LEAST_MEAN)
    return np.maximum(means, sample.targets.min() or least)


def has_one_target(sample: Sample) -> bool:
    targets, rows = sample.table.targets, sample.rows
    target = targets[rows[0]]
    # Looking at a few rows first nearly always spares gathering them all.
    if any(targets[row] != target for row in rows[:: len(rows) // 16 + 1]):
        return False
    return bool((sample.targets == target).all())
