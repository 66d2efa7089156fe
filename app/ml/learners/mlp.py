"""A multi-layer perceptron as scikit-learn's, trained by Adam without the GIL."""

from itertools import pairwise

import numpy as np

from app.errors import InvalidInputError
from app.ml.arrays import Floats2D, Singles
from app.ml.context import Context
from app.ml.data.sample import Table
from app.ml.kernels import adam
from app.ml.kernels.adam import AVERAGE, CURRENT, STATE_ROWS, adam_epoch
from app.ml.learners.base import Learner, Setup
from app.ml.learners.early_stopping import EarlyStopping
from app.ml.learners.scaled_inputs import fit_scaling, net_plan
from app.ml.plan.network import Net
from app.ml.plan.node import Plan
from app.spec.learners import MlpSpec

# Every update moves every weight, so all but the commonest levels share one input.
_MOST_LEVELS = 128
_UPDATES_PER_CALL = 200
_ROWS_AT_ONCE = 16_384


class Mlp(Learner[MlpSpec]):
    """A step is one epoch."""

    def __init__(self, setup: Setup[MlpSpec]) -> None:
        super().__init__(setup)
        sample, table = self.sample, self.sample.table
        self._rng, values = self.context.rng(), sample.batch().values
        self._targets = table.objective.encode(
            sample.targets, sample.weights, table.classes
        )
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
        self._sizes = np.array([inputs, *self.spec.hidden_layer_sizes, outputs])
        start = np.concatenate([self._glorot(*pair) for pair in pairwise(self._sizes)])
        self._loss = _loss_of(table)
        if self._needs_offset:
            start[-1:] = table.objective.baseline(self._targets.values, sample.weights)
        self._state = np.zeros((STATE_ROWS, len(start)), np.float32)
        self._state[CURRENT] = start
        self._epochs = self._updates = 0
        self._stopping = EarlyStopping(self.spec.n_iter_no_change + 1)
        self._checkpoints: dict[int, Plan] = {}

    @property
    def has_converged(self) -> bool:
        return self._stopping.should_stop

    @property
    def _needs_offset(self) -> bool:
        """Under these losses, the last few batches leave all outputs high or low."""
        return self._loss[0] in (adam.PINBALL, adam.TWEEDIE)

    def step(self, context: Context) -> None:
        self._epochs += 1
        if self.has_converged:
            return
        spec, order = self.spec, self._rng.permutation(len(self.sample))
        loss, at_once = 0.0, _UPDATES_PER_CALL * spec.batch_size
        for first in range(0, len(order), at_once):
            rows = order[first : first + at_once]
            loss += adam_epoch(
                self._state,
                self._sizes,
                *self._rows,
                rows,
                spec.batch_size,
                *self._loss,
                spec.alpha,
                spec.learning_rate_init,
                self._updates,
            ) / len(order)
            self._updates += -(-len(rows) // spec.batch_size)
            context.advance(0.0)
        if not np.isfinite(loss):
            detail = "A neural net diverged. Lower its 'learning_rate_init' or 'alpha'."
            raise InvalidInputError("diverged", detail)
        self._stopping.update(self._epochs, loss, spec.tol)

    def _validation_outputs(self) -> Floats2D:
        assert self.validation is not None
        plan = self._checkpoints[self._epochs] = self._plan(self._epochs)
        return plan.predict(self.validation)

    def _plan(self, steps: int) -> Plan:
        if steps < self._epochs:
            return self._checkpoints[steps]
        flat = self._state[AVERAGE if self.spec.average else CURRENT].astype(float)
        ends = ((self._sizes[:-1] + 1) * self._sizes[1:]).cumsum()
        pieces = zip(np.split(flat, ends[:-1]), self._sizes[1:], strict=True)
        layers = [layer.reshape(-1, outputs) for layer, outputs in pieces]
        weights, biases = [w[:-1] for w in layers], [w[-1] for w in layers]
        if self._needs_offset:
            net = Net(self._scaling, tuple(weights), tuple(biases))
            biases[-1] = biases[-1] + self._offset(net)
        table = self.sample.table
        return net_plan(table, self._scaling, weights, biases, self._targets)

    def _offset(self, net: Net) -> float:
        sample = self.sample
        blocks = np.array_split(sample.rows, len(sample) // _ROWS_AT_ONCE + 1)
        raw = np.concatenate([net.predict(sample.table.batch.take(b)) for b in blocks])
        objective = sample.table.objective
        return objective.offset(self._targets.values, raw[:, 0], sample.weights)

    def _glorot(self, inputs: int, outputs: int) -> Singles:
        bound = np.sqrt(6 / (inputs + outputs))
        drawn = self._rng.uniform(-bound, bound, (inputs + 1) * outputs)
        return drawn.astype(np.float32)


def _loss_of(table: Table) -> tuple[int, float]:
    """The kernel's number for the table's loss, and that loss's parameter."""
    if power := table.objective.tweedie_power:
        return adam.TWEEDIE, power
    if level := table.objective.leaf_quantile:
        return adam.PINBALL, level
    return adam.LOG_LOSS if table.classes else adam.SQUARED_ERROR, 0.0
