"""Fitting several quantiles, by a learner for each."""

from dataclasses import replace

from app.ml.arrays import Floats2D
from app.ml.learners.base import Setup
from app.ml.learners.wrapping import Start, Wrapper
from app.ml.objectives.regression import Pinball
from app.ml.plan.combining import Quantiles, sorted_quantiles
from app.ml.plan.node import Plan
from app.spec.node import Node


class PerQuantile(Wrapper):
    """All levels share a seed. With the same draws of rows, they cross less often."""

    def __init__(self, setup: Setup[Node], start: Start) -> None:
        sample, objective = setup.sample, setup.sample.table.objective
        self._central = objective.quantiles.index(objective.leaf_quantile)
        samples = [
            sample.retargeted(replace(sample.table, chosen_objective=Pinball([level])))
            for level in objective.quantiles
        ]
        super().__init__(setup, start, samples)

    def _joined_outputs(self, outputs: list[Floats2D]) -> Floats2D:
        return sorted_quantiles(outputs, self._central)

    def _joined_plan(self, plans: list[Plan]) -> Plan:
        return Quantiles(tuple(plans), self._central)
