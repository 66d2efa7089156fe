"""Linear models: ridge, logistic, log-link and quantile regression."""

import warnings
from typing import Any

import numpy as np
from scipy.linalg import LinAlgWarning
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge

from app.ml.arrays import Floats
from app.ml.learners.base import OneStepLearner
from app.ml.learners.linear_solvers import LinearProblem
from app.ml.learners.scaled_inputs import design_matrix, fit_scaling, net_plan
from app.ml.objectives.regression import Pinball
from app.ml.objectives.tweedie import Tweedie
from app.ml.plan.node import Plan
from app.spec.learners import LinearSpec

# Stopping at the iteration limit is what the spec asked for, and collinear inputs are
# solved by least squares. `catch_warnings` would be narrower, but is not thread-safe.
warnings.filterwarnings("ignore", category=ConvergenceWarning)
warnings.filterwarnings("ignore", category=LinAlgWarning)

_LOGISTIC_ITERATIONS = 300
# Without any penalty, one-hot inputs have no single solution.
_SMALLEST_ALPHA = 1e-8


class Linear(OneStepLearner[LinearSpec]):
    def fit(self) -> Plan:
        sample, table = self.sample, self.sample.table
        values = sample.batch().values
        targets = table.objective.encode(sample.targets, sample.weights, table.classes)
        scaling = fit_scaling(sample, values, self.spec.degree)
        slopes, intercept = self._solve(design_matrix(scaling, values), targets.values)
        weights, bias = np.atleast_2d(slopes).T, np.atleast_1d(intercept)
        return net_plan(table, scaling, [weights], [bias], targets)

    def _solve(self, inputs: Any, targets: Floats) -> tuple[Floats, Floats]:
        weights, objective = self.sample.weights, self.sample.table.objective
        alpha = max(self.spec.alpha, _SMALLEST_ALPHA)
        problem = LinearProblem(inputs, targets, weights, alpha)
        if isinstance(objective, Pinball):
            found = problem.solve_quantile(objective)
            return found[:-1], found[-1:]
        if isinstance(objective, Tweedie):
            found = problem.solve_log_link(objective)
            return found[:-1], found[-1:]
        if self.sample.table.classes:
            model = LogisticRegression(alpha=alpha, max_iter=_LOGISTIC_ITERATIONS)
        else:
            model = Ridge(alpha, tol=1e-7, copy_X=False)
        model.fit(inputs, targets, weights)
        return model.coef_, model.intercept_
