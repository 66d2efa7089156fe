"""The plan nodes around a single member: one before it, and one after it."""

from dataclasses import dataclass

from app.ml.arrays import Floats2D
from app.ml.data.batch import Batch
from app.ml.features.pipeline import FeaturePipeline
from app.ml.objectives.base import Link
from app.ml.plan.node import Plan

# What a pipeline takes for each feature that it writes, in microseconds.
_TRANSFORM_COST = 0.005


@dataclass(frozen=True, eq=False)
class Transformed:
    """A member that reads the features of its own fitted transforms."""

    pipeline: FeaturePipeline
    member: Plan

    def predict(self, batch: Batch) -> Floats2D:
        imputed = self.pipeline.apply(batch)
        return imputed.averaged(self.member.predict(imputed.batch))

    @property
    def cost(self) -> float:
        return self.member.cost + _TRANSFORM_COST * len(self.pipeline.outputs)


@dataclass(frozen=True, eq=False)
class Linked:
    """Predictions from a member's raw scores, by an inverse link function."""

    member: Plan
    link: Link

    def predict(self, batch: Batch) -> Floats2D:
        return self.link.inverse(self.member.predict(batch))

    @property
    def cost(self) -> float:
        return self.member.cost


def with_pipeline(pipeline: FeaturePipeline, plan: Plan) -> Plan:
    return Transformed(pipeline, plan) if pipeline.transforms else plan


def with_link(plan: Plan, link: Link | None) -> Plan:
    return plan if link is None else Linked(plan, link)
