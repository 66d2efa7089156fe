"""Linear models and neural nets, by scikit-learn, and nearest neighbours."""

import warnings
from typing import Any

import numpy as np
from scipy.linalg import LinAlgWarning
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor

from app.ml.context import Context
from app.ml.fitting import fitter
from app.ml.kernels.compiling import Floats, Floats2D
from app.ml.learners.inputs import Targets, design_matrix, fit_scaling
from app.ml.plan.batch import Plan
from app.ml.plan.combining import Softmax
from app.ml.plan.dense import Neighbours, Net, Scaling
from app.ml.sample import Sample
from app.spec.learners import KnnSpec, LinearSpec, MlpSpec

# Stopping at the iteration limit is what the spec asked for, and collinear inputs are
# solved by least squares. `catch_warnings` would be narrower, but is not thread-safe.
warnings.filterwarnings("ignore", category=ConvergenceWarning)
warnings.filterwarnings("ignore", category=LinAlgWarning)

# A net pays for every input at every step, so it reads only the commonest levels.
_MOST_NET_LEVELS = 128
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
        model = LogisticRegression(C=1 / alpha, max_iter=_LOGISTIC_ITERATIONS)
    else:
        model = Ridge(alpha, tol=1e-7, copy_X=False)
    model.fit(inputs, targets.values, sample_weight=sample.weights)
    weights, bias = np.atleast_2d(model.coef_).T, np.atleast_1d(model.intercept_)
    return net_plan(scaling, [weights], [bias], targets, sample.table.classes)


@fitter.register
def fit_mlp(spec: MlpSpec, sample: Sample, context: Context) -> Plan:
    values, targets = sample.batch().values, Targets.of(sample)
    scaling = fit_scaling(sample, values, most_levels=_MOST_NET_LEVELS)
    inputs = design_matrix(scaling, values, np.float32)
    model = (MLPClassifier if sample.table.classes else MLPRegressor)(
        hidden_layer_sizes=spec.hidden_layer_sizes,
        alpha=spec.alpha,
        batch_size=min(spec.batch_size, len(sample)),
        learning_rate_init=spec.learning_rate_init,
        random_state=np.random.RandomState(context.seed % 2**32),
    )
    known: dict[str, Any] = {}
    if sample.table.classes:
        known["classes"] = np.arange(len(targets.present), dtype=np.float32)
    if np.ptp(sample.weights):
        known["sample_weight"] = sample.weights / sample.weights.mean()
    best, stalled = np.inf, 0
    # An epoch at a time, for progress and cancel; the rule to stop is scikit-learn's.
    for _ in range(spec.max_iter):
        model.partial_fit(inputs, targets.values.astype(np.float32), **known)
        context.advance(1 / spec.max_iter)
        stalled = stalled + 1 if model.loss_ > best - model.tol else 0
        best = min(best, model.loss_)
        if stalled > model.n_iter_no_change:
            break
    classes = sample.table.classes
    return net_plan(scaling, model.coefs_, model.intercepts_, targets, classes)


def net_plan(
    scaling: Scaling,
    weights: list[Floats2D],
    biases: list[Floats],
    targets: Targets,
    classes: int,
) -> Plan:
    """A library's layers as a plan, with the last one giving the table's outputs."""
    last = np.zeros((len(weights[-1]), max(classes, 1)))
    last[:, targets.outputs] = weights[-1].astype(float) * targets.scale
    net = Net(
        scaling,
        (*(np.ascontiguousarray(w, float) for w in weights[:-1]), last),
        (
            *(bias.astype(float) for bias in biases[:-1]),
            targets.bias(biases[-1].astype(float), classes),
        ),
    )
    return Softmax(net) if classes else net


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
