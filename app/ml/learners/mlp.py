"""The `mlp` spec: scikit-learn's net, trained by a kernel that releases the GIL."""

from itertools import pairwise

import numpy as np

from app.errors import InvalidInputError
from app.ml.arrays import Singles
from app.ml.context import Context
from app.ml.data.sample import Sample
from app.ml.fitting import fitter
from app.ml.kernels.adam import AVERAGE, CURRENT, STATE_ROWS, adam_epoch
from app.ml.learners.inputs import Targets, fit_scaling, net_plan
from app.ml.plan.node import Plan
from app.spec.learners import MlpSpec

# Every step moves every weight, so a net reads only the commonest levels.
_MOST_LEVELS = 128
# Training ends once more than this many passes have each gained less than this.
_PATIENCE, _TOLERANCE = 10, 1e-4
_STEPS_PER_CALL = 200


@fitter.register
def fit_mlp(spec: MlpSpec, sample: Sample, context: Context) -> Plan:
    descent = Mlp(spec, sample, context.rng())
    for _ in range(spec.max_iter):
        descent.add_pass(context)
        context.advance(1 / spec.max_iter)
        if descent.settled:
            break
    return descent.plan()


class Mlp:
    """A net while it trains."""

    def __init__(self, spec: MlpSpec, sample: Sample, rng: np.random.Generator) -> None:
        self._spec, self._rng, self._classes = spec, rng, sample.table.classes
        values, self._targets = sample.batch().values, Targets.of(sample)
        self._scaling = fit_scaling(sample, values, most_levels=_MOST_LEVELS)
        numbers, slots = self._scaling.inputs(values)
        self._rows = (
            numbers.astype(np.float32),
            slots,
            self._targets.values.astype(np.float32),
            (sample.weights / sample.weights.mean()).astype(np.float32).clip(1e-20),
        )
        inputs = numbers.shape[1] + self._scaling.slot_count
        outputs = len(self._targets.outputs)
        self._sizes = np.array([inputs, *spec.hidden_layer_sizes, outputs])
        start = np.concatenate([self._glorot(*pair) for pair in pairwise(self._sizes)])
        self._state = np.zeros((STATE_ROWS, len(start)), np.float32)
        self._state[CURRENT] = start
        self._steps, self._stalled, self._best = 0, 0, np.inf

    @property
    def settled(self) -> bool:
        return self._stalled > _PATIENCE

    def add_pass(self, context: Context) -> None:
        spec, order = self._spec, self._rng.permutation(len(self._rows[0]))
        loss, at_once = 0.0, _STEPS_PER_CALL * spec.batch_size
        for first in range(0, len(order), at_once):
            rows = order[first : first + at_once]
            loss += adam_epoch(
                self._state,
                self._sizes,
                *self._rows,
                rows,
                spec.batch_size,
                self._classes > 0,
                spec.alpha,
                spec.learning_rate_init,
                self._steps,
            ) / len(order)
            self._steps += -(-len(rows) // spec.batch_size)
            context.advance(0.0)
        if not np.isfinite(loss):
            detail = "A neural net diverged. Lower its 'learning_rate_init' or 'alpha'."
            raise InvalidInputError("diverged", detail)
        self._stalled = self._stalled + 1 if loss > self._best - _TOLERANCE else 0
        self._best = min(self._best, loss)

    def plan(self) -> Plan:
        flat = self._state[AVERAGE if self._spec.average else CURRENT].astype(float)
        ends = ((self._sizes[:-1] + 1) * self._sizes[1:]).cumsum()
        layers = [
            layer.reshape(-1, outputs)
            for layer, outputs in zip(
                np.split(flat, ends), self._sizes[1:], strict=False
            )
        ]
        weights, biases = [w[:-1] for w in layers], [w[-1] for w in layers]
        return net_plan(self._scaling, weights, biases, self._targets, self._classes)

    def _glorot(self, inputs: int, outputs: int) -> Singles:
        bound = np.sqrt(6 / (inputs + outputs))
        drawn = self._rng.uniform(-bound, bound, (inputs + 1) * outputs)
        return drawn.astype(np.float32)
