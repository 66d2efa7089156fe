"""A Poisson loss and its deviance, registered and used. Run by `test_extensions`."""

from dataclasses import dataclass
from importlib import import_module
from typing import Literal

import numpy as np
import pytest
from scipy.special import xlogy
from sklearn.metrics import mean_poisson_deviance

from app.errors import InvalidInputError
from app.ml.metrics import registry as metrics
from app.ml.metrics.base import Metric
from app.ml.objectives import registry as objectives
from app.ml.objectives.base import Objective


@dataclass(frozen=True)
class Log:
    name = "log"

    def inverse(self, raw):
        return np.exp(raw)

    def inverse_onnx(self, graph, raw):
        return graph.op("Exp", raw)


class Poisson(Objective):
    name, task, default_metric = "poisson", "regression", "deviance"
    link, valid_targets = Log(), (0, np.inf)

    def baseline(self, targets, weights):
        return np.log([np.average(targets, weights=weights)])

    def gradients(self, targets, raw):
        return np.exp(raw) - targets[:, None], np.exp(raw)


class Deviance(Metric):
    name, task = "deviance", "regression"

    def compute(self, resamples):
        y, mean = resamples.scored.targets, resamples.scored.outputs[:, 0].clip(1e-9)
        return resamples.mean(2 * (xlogy(y, y / mean) - y + mean))


metrics.METRICS["deviance"], objectives.OBJECTIVES["poisson"] = Deviance(), Poisson()
metrics.MetricName = Literal[*metrics.METRICS]
objectives.ObjectiveName = Literal[*objectives.OBJECTIVES]
samples = import_module("tests.support.samples")
stored = import_module("tests.support.tables").stored
assert_agrees = import_module("tests.support.onnx_sessions").assert_agrees

rng = np.random.default_rng(0)
x, new = rng.uniform(-2, 2, (2, 3000))
columns = {"x": x, "y": rng.poisson(np.exp(x))}
options = {"task": "regression", "metric": "deviance"}
spec = {"type": "gradient_boosting", "loss": "poisson", "early_stopping_rounds": 5}
result = stored(columns, spec, **options)
found = samples.scores(result.model, {"x": new})[:, 0]
counts = rng.poisson(np.exp(new))
true, least = (mean_poisson_deviance(counts, means) for means in (found, np.exp(new)))
assert true < 1.05 * least
assert result.summary.metrics.deviance.value == pytest.approx(true, rel=0.1)
assert_agrees(result.model, new[:, None])

searched = stored(columns, {"type": "auto", "time_budget_s": 2}, **options)
assert '"loss":"poisson"' in searched.model.diagnostics.search
with pytest.raises(InvalidInputError, match="from 0 to inf"):
    stored(columns | {"y": columns["y"] - 1}, spec, **options)
