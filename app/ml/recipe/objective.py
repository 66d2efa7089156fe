"""A job's objective, checked against its other options, its metric and its target."""

import numpy as np

from app.errors import InvalidInputError, Notice
from app.ml.metrics.registry import METRICS, MetricName, check_metric
from app.ml.objectives.base import Objective
from app.ml.objectives.registry import OBJECTIVES, default_objective
from app.ml.recipe.columns import Columns
from app.ml.recipe.options import TrainingOptions
from app.ml.task import Task
from app.spec.learners import GradientBoostingSpec
from app.spec.node import Node
from app.tabular.columns import Column


def objective_of(options: TrainingOptions, task: Task) -> Objective:
    if options.objective is None:
        return default_objective(task)
    return OBJECTIVES[options.objective].configured(dict(options))


def check_parameters(options: TrainingOptions) -> None:
    """Refuse an option that belongs to another objective, or one that is lacking."""
    with_log_link = [name for name, each in OBJECTIVES.items() if each.tweedie_power]
    owners = {
        "tweedie_power": ["tweedie"],
        "quantiles": ["quantile"],
        "exposure": with_log_link,
    }
    for name, objectives in owners.items():
        if getattr(options, name) is not None and options.objective not in objectives:
            detail = f"'{name}' needs the 'objective' {_either(objectives)}."
            raise InvalidInputError("invalid_option", detail, (name,))
    levels = options.quantiles or []
    if options.objective == "quantile" and not levels:
        detail = "The objective 'quantile' needs 'quantiles', such as [0.1, 0.5, 0.9]."
        raise InvalidInputError("invalid_option", detail, ("quantiles",))
    if len(set(levels)) < len(levels):
        detail = "'quantiles' lists a level twice."
        raise InvalidInputError("invalid_option", detail, ("quantiles",))


def check_targets(target: Column, objective: Objective, spec: Node) -> None:
    """For the job's objective, and any loss that a booster has of its own."""
    if objective.task != "regression":
        return
    ends = (0, 1) if target.type == "boolean" else (target.min, target.max)
    boosters = (node for node in spec.walk() if isinstance(node, GradientBoostingSpec))
    for each in (objective, *(OBJECTIVES[b.loss] for b in boosters if b.loss)):
        each.check(np.array(ends, float))


def choose_metric(asked: MetricName | None, objective: Objective) -> MetricName:
    name = check_metric(asked or objective.default_metric, objective.task)
    if METRICS[name].needs_objective and name != objective.default_metric:
        owners = [n for n, each in OBJECTIVES.items() if each.default_metric == name]
        detail = f"The metric '{name}' needs the 'objective' {_either(owners)}."
        raise InvalidInputError("invalid_metric", detail, ("metric",))
    return name


def zero_exposure_notices(columns: Columns, exposure: str | None) -> list[Notice]:
    """A warning if some rows have an exposure of 0."""
    if exposure is None or columns[exposure].min:
        return []
    message = (
        f"Rows whose '{exposure}' is 0 say nothing about a rate, and are left out."
    )
    return [Notice(code="zero_exposure", message=message, column=exposure)]


def _either(names: list[str]) -> str:
    *others, last = (f"'{name}'" for name in names)
    return f"{', '.join(others)} or {last}" if others else last
