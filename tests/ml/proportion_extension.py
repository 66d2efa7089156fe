"""A loss and a metric for proportions, registered and used by `test_extensions`."""

from dataclasses import dataclass
from importlib import import_module
from typing import Literal

import numpy as np
import pytest
from scipy.special import expit, logit, rel_entr

from app.errors import InvalidInputError
from app.ml.metrics import registry as metrics
from app.ml.metrics.base import Metric
from app.ml.objectives import registry as objectives
from app.ml.objectives.base import Objective


@dataclass(frozen=True)
class Logit:
    name = "logit"

    def inverse(self, raw):
        return expit(raw)

    def inverse_onnx(self, graph, raw):
        odds_against = graph.op("Exp", graph.op("Neg", raw))
        return graph.op("Div", 1.0, graph.op("Add", odds_against, 1.0))


class Proportion(Objective):
    name, task, default_metric = "proportion", "regression", "divergence"
    link, valid_targets = Logit(), (0, 1)

    def baseline(self, targets, weights):
        return logit([np.average(targets, weights=weights)])

    def gradients(self, targets, raw):
        return expit(raw) - targets[:, None], expit(raw) * expit(-raw)


def divergences(y, means):
    means = means.clip(1e-9, 1 - 1e-9)
    return rel_entr(y, means) + rel_entr(1 - y, 1 - means)


class Divergence(Metric):
    name, task = "divergence", "regression"

    def compute(self, resamples):
        scored = resamples.scored
        return resamples.mean(divergences(scored.targets, scored.outputs[:, 0]))


metrics.METRICS["divergence"] = Divergence()
objectives.OBJECTIVES["proportion"] = Proportion()
metrics.MetricName = Literal[*metrics.METRICS]
objectives.ObjectiveName = Literal[*objectives.OBJECTIVES]
samples = import_module("tests.support.samples")
stored = import_module("tests.support.tables").stored
assert_agrees = import_module("tests.support.onnx_sessions").assert_agrees

rng = np.random.default_rng(0)
x, new = rng.uniform(-2, 2, (2, 3000))
columns = {"x": x, "y": rng.binomial(5, expit(x)) / 5}
options = {"task": "regression", "metric": "divergence"}
spec = {"type": "gradient_boosting", "loss": "proportion", "early_stopping_rounds": 5}
result = stored(columns, spec, **options)
found = samples.scores(result.model, {"x": new})[:, 0]
shares = rng.binomial(5, expit(new)) / 5
true, least = (divergences(shares, means).mean() for means in (found, expit(new)))
assert true < 1.05 * least
assert result.summary.metrics.divergence.value == pytest.approx(true, rel=0.1)
assert_agrees(result.model, new[:, None])

searched = stored(columns, {"type": "auto", "time_budget_s": 2}, **options)
assert '"loss":"proportion"' in searched.model.diagnostics.search
with pytest.raises(InvalidInputError, match="from 0 to 1"):
    stored(columns | {"y": columns["y"] - 1}, spec, **options)
