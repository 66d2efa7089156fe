"""A straight-line trend in time, around which a member predicts.

Trees predict a constant past their last training row, and this carries growth on.
"""

from dataclasses import dataclass

import numpy as np

from app.ml.arrays import Floats2D
from app.ml.data.batch import Batch
from app.ml.onnx_graph import Name, OnnxGraph
from app.ml.plan.node import Plan


@dataclass(frozen=True, eq=False)
class Trend:
    feature: int  # the clock
    # The line is level outside these times. A row without a time gets the one at 0.
    earliest: float
    latest: float
    origin: float
    slope: float
    is_factor: bool  # it multiplies, and is 1 at `origin`; or it adds, and is 0 there

    def line(self, batch: Batch) -> Floats2D:
        times = batch.values[:, self.feature : self.feature + 1]
        since = np.minimum(np.maximum(times, self.earliest), self.latest) - self.origin
        return np.where(np.isnan(since), 0.0, since) * self.slope + self.is_factor

    def removed(self, targets: Floats2D, batch: Batch) -> Floats2D:
        return (
            targets / self.line(batch) if self.is_factor else targets - self.line(batch)
        )

    def restored(self, outputs: Floats2D, batch: Batch) -> Floats2D:
        return (
            outputs * self.line(batch) if self.is_factor else outputs + self.line(batch)
        )

    def restored_onnx(self, graph: OnnxGraph, outputs: Name, values: Name) -> Name:
        op, times = graph.op, graph.columns(values, [self.feature])
        times = op("Where", op("IsNaN", times), self.origin, times)
        since = op("Sub", op("Clip", times, self.earliest, self.latest), self.origin)
        line = op("Add", op("Mul", since, self.slope), float(self.is_factor))
        return op("Mul" if self.is_factor else "Add", outputs, line)


@dataclass(frozen=True, eq=False)
class Trended:
    """A member that was fitted on targets with the trend removed."""

    member: Plan
    trend: Trend

    def predict(self, batch: Batch) -> Floats2D:
        return self.trend.restored(self.member.predict(batch), batch)

    @property
    def cost(self) -> float:
        return self.member.cost
