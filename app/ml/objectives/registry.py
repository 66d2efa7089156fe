"""Every objective. A task's first one is its default."""

from typing import TYPE_CHECKING, Literal

from app.ml.metrics.base import Metric
from app.ml.objectives.base import Objective
from app.ml.objectives.log_loss import CrossEntropy
from app.ml.objectives.regression import AbsoluteError, Pinball, SquaredError
from app.ml.objectives.tweedie import Gamma, Poisson, Tweedie
from app.ml.task import Task

OBJECTIVES: dict[str, Objective] = {
    objective.name: objective
    for objective in (
        CrossEntropy(),
        SquaredError(),
        AbsoluteError(),
        Poisson(),
        Gamma(),
        Tweedie(),
        Pinball(),
    )
}

if TYPE_CHECKING:
    ObjectiveName = str
else:
    ObjectiveName = Literal[*OBJECTIVES]


def default_objective(task: Task) -> Objective:
    return next(each for each in OBJECTIVES.values() if each.task == task)


def objective_for(metric: Metric) -> Objective:
    """The objective that is measured by this metric, or else its task's default."""
    matching = (o for o in OBJECTIVES.values() if o.default_metric == metric.name)
    return next(matching, default_objective(metric.task))
