"""The Poisson, Tweedie and gamma deviances, whose means have a log link."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import exprel

from app.ml.arrays import Floats, Floats2D
from app.ml.objectives.base import EncodedTargets, Objective
from app.ml.onnx_graph import Name, OnnxGraph
from app.ml.scaling import unit_of

# Within this, an exponential is neither 0 nor infinite.
_LARGEST_LOG = 700.0
# Of a mean, relative to the targets' own. A longer fit of zeros must not underflow.
_LARGEST_FITTED_LOG = 60.0


@dataclass(frozen=True)
class Log:
    name: ClassVar[str] = "log"

    def inverse(self, raw: Floats2D) -> Floats2D:
        return np.exp(np.minimum(np.maximum(raw, -_LARGEST_LOG), _LARGEST_LOG))

    def inverse_onnx(self, graph: OnnxGraph, raw: Name) -> Name:
        return graph.op("Exp", graph.op("Clip", raw, -_LARGEST_LOG, _LARGEST_LOG))


class Tweedie(Objective):
    """For a target whose variance grows as its mean to the power `tweedie_power`."""

    name = "tweedie"
    task = "regression"
    default_metric = "deviance"
    link = Log()
    valid_targets = (0.0, np.inf)
    tweedie_power: float = 1.5

    def configured(self, parameters: Mapping[str, Any]) -> Objective:
        if not (power := parameters.get("tweedie_power")):
            return self
        objective = Tweedie()
        objective.tweedie_power = power
        return objective

    @property
    def _valid_range(self) -> str:
        return "above 0" if self.valid_targets[0] else "of 0 or more"

    def encode(self, targets: Floats, weights: Floats, classes: int) -> EncodedTargets:
        """Divided by their mean, so that their unit does not act as a penalty's."""
        unit = unit_of(targets)
        mean = np.average(targets / unit, weights=weights) * unit
        return EncodedTargets(targets / mean, np.zeros(1, np.int64), np.log([mean]))

    def baseline(self, targets: Floats, weights: Floats) -> Floats:
        return np.log([np.average(targets, weights=weights)])

    def gradients(self, targets: Floats, raw: Floats2D) -> tuple[Floats2D, Floats2D]:
        """The hessian is the true one where a row is fitted exactly.

        The true one would let a leaf with a large target and a small mean leap far
        past it. This one keeps every Newton step between -2 and 2.
        """
        logs = raw.clip(-_LARGEST_FITTED_LOG, _LARGEST_FITTED_LOG)
        fitted = np.exp((2 - self.tweedie_power) * logs)
        seen = targets[:, None] * np.exp((1 - self.tweedie_power) * logs)
        return fitted - seen, (fitted + seen) / 2

    def losses(self, targets: Floats, raw: Floats) -> Floats:
        """Half of each row's deviance, less what `raw` cannot change."""
        logs, power = (
            raw.clip(-_LARGEST_FITTED_LOG, _LARGEST_FITTED_LOG),
            self.tweedie_power,
        )
        # `exprel` is (exp(x) - 1) / x, and so has no special case at a power of 1 or 2.
        slopes = exprel((2 - power) * logs) - targets * exprel((1 - power) * logs)
        return np.asarray(logs * slopes)

    def offset(self, targets: Floats, raw: Floats, weights: Floats) -> float:
        """Gives the targets' total. Steps on a log scale tend to fall short of it."""
        means = np.exp(raw.clip(-_LARGEST_FITTED_LOG, _LARGEST_FITTED_LOG))
        return float(np.log((weights * targets).sum() / (weights * means).sum()))


class Poisson(Tweedie):
    name = "poisson"
    tweedie_power = 1.0


class Gamma(Tweedie):
    name = "gamma"
    valid_targets = (float(np.finfo(float).tiny), np.inf)
    tweedie_power = 2.0
