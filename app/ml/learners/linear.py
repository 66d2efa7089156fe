"""Linear models, by scikit-learn, and nearest neighbours."""

import warnings

import numpy as np
from scipy.linalg import LinAlgWarning
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge

from app.ml.context import Context
from app.ml.data.sample import Sample
from app.ml.fitting import fitter
from app.ml.learners.inputs import Targets, design_matrix, fit_scaling, net_plan
from app.ml.plan.network import Neighbours
from app.ml.plan.node import Plan
from app.spec.learners import KnnSpec, LinearSpec

# Stopping at the iteration limit is what the spec asked for, and collinear inputs are
# solved by least squares. `catch_warnings` would be narrower, but is not thread-safe.
warnings.filterwarnings("ignore", category=ConvergenceWarning)
warnings.filterwarnings("ignore", category=LinAlgWarning)

_LOGISTIC_ITERATIONS = 300
# Without any penalty, one-hot inputs have no single solution.
_SMALLEST_ALPHA = 1e-8


@fitter.register
def fit_linear(spec: LinearSpec, sample: Sample, context: Context) -> Plan:
    values, targets = sample.batch().values, Targets.of(sample)
    scaling = fit_scaling(sample, values, spec.degree)
    inputs = design_matrix(scaling, values)
    alpha = max(spec.alpha, _SMALLEST_ALPHA)
    if sample.table.classes:
        model = LogisticRegression(alpha=alpha, max_iter=_LOGISTIC_ITERATIONS)
    else:
        model = Ridge(alpha, tol=1e-7, copy_X=False)
    model.fit(inputs, targets.values, sample_weight=sample.weights)
    weights, bias = np.atleast_2d(model.coef_).T, np.atleast_1d(model.intercept_)
    return net_plan(scaling, [weights], [bias], targets, sample.table.classes)


@fitter.register
def fit_knn(spec: KnnSpec, sample: Sample, context: Context) -> Plan:
    values = sample.batch().values
    scaling = fit_scaling(sample, values)
    numbers, slots = scaling.inputs(values)
    return Neighbours(
        scaling,
        np.ascontiguousarray(numbers.T),
        np.ascontiguousarray(slots.T),
        sample.targets,
        sample.weights,
        sample.table.classes,
        min(spec.n_neighbors, len(sample)),
        spec.weights == "distance",
    )
