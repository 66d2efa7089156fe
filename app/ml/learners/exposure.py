"""Fitting a learner on rates: the targets for one unit of exposure."""

from dataclasses import replace

import numpy as np

from app.ml.arrays import Floats, Floats2D
from app.ml.data.sample import Sample, Table
from app.ml.learners.base import Setup
from app.ml.learners.wrapping import Start, Wrapper
from app.ml.plan.exposure import times_exposure, with_exposure
from app.ml.plan.node import Plan
from app.spec.node import Node


def divided(table: Table, factors: Floats) -> tuple[Table, Floats]:
    """The table with its targets divided, and what to multiply its weights by.

    With those weights, a Tweedie deviance of the quotients is that of the targets.
    """
    power = table.objective.tweedie_power
    assert power is not None
    factors = np.where(factors > 0, factors, 1.0)  # Such a row has no weight.
    quotients = replace(table, targets=table.targets / factors)
    return quotients, (factors / factors.max()) ** (2 - power)


def reweighted(sample: Sample, table: Table, multipliers: Floats) -> Sample:
    """The multipliers are scaled to a mean of 1, so that no unit acts as a penalty's.

    That is over the whole table, so a row weighs the same in any sample.
    """
    scaled = multipliers[sample.rows] / multipliers.mean()
    return sample.retargeted(table, sample.weights * scaled)


def as_rates(sample: Sample) -> Sample:
    """The sample itself, if it has no exposure."""
    table = sample.table
    if table.exposure is None:
        return sample
    exposures = table.batch.values[:, table.exposure]
    return reweighted(sample, *divided(replace(table, exposure=None), exposures))


class PerExposure(Wrapper):
    def __init__(self, setup: Setup[Node], start: Start) -> None:
        super().__init__(setup, start, [as_rates(setup.sample)])

    def _joined_outputs(self, outputs: list[Floats2D]) -> Floats2D:
        assert self.validation is not None
        return times_exposure(outputs[0], self.validation, self.sample.table.exposure)

    def _joined_plan(self, plans: list[Plan]) -> Plan:
        return with_exposure(plans[0], self.sample.table.exposure)
