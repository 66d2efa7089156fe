"""The plan node that turns a rate into a total, by each row's exposure."""

from dataclasses import dataclass

from app.ml.arrays import Floats2D
from app.ml.data.batch import Batch
from app.ml.plan.node import Plan


@dataclass(frozen=True, eq=False)
class Exposed:
    """A member that was fitted on the targets for one unit of exposure."""

    member: Plan
    feature: int  # the exposure

    def predict(self, batch: Batch) -> Floats2D:
        return times_exposure(self.member.predict(batch), batch, self.feature)

    @property
    def cost(self) -> float:
        return self.member.cost


def times_exposure(rates: Floats2D, batch: Batch, feature: int | None) -> Floats2D:
    return rates if feature is None else rates * batch.values[:, feature : feature + 1]


def with_exposure(plan: Plan, feature: int | None) -> Plan:
    return plan if feature is None else Exposed(plan, feature)
