"""The plan nodes that read scaled inputs: nets, linear models and neighbours."""

from dataclasses import dataclass

import numpy as np

from app.ml.arrays import Floats, Floats2D, Ints, Ints2D
from app.ml.data.batch import Batch
from app.ml.kernels.neighbours import find_nearest
from app.ml.kernels.network import apply_layer, find_slots, scale_numbers


@dataclass(frozen=True, eq=False)
class Scaling:
    """Features as inputs: numbers standardised, and categories one-hot.

    A missing number becomes the mean, and sets a flag if training had gaps there.
    A slot of -1 sets none.
    """

    numeric: Ints
    means: Floats
    scales: Floats
    products: Ints2D  # polynomial terms: the two earlier inputs that each multiplies
    gaps: Ints
    categorical: Ints
    slot_starts: Ints
    slots: Ints  # for each categorical feature: missing's slot, then each level's

    @property
    def slot_count(self) -> int:
        return int(self.slots.max(initial=-1)) + 1

    def inputs(self, values: Floats2D) -> tuple[Floats2D, Ints2D]:
        """The numeric inputs, and the slot that each categorical feature sets."""
        return (
            scale_numbers(
                values, self.numeric, self.means, self.scales, self.products, self.gaps
            ),
            find_slots(values, self.categorical, self.slot_starts, self.slots),
        )


@dataclass(frozen=True, eq=False)
class Net:
    """Affine layers with a ReLU between them. A linear model is one layer."""

    scaling: Scaling
    weights: tuple[Floats2D, ...]  # each is inputs by outputs
    biases: tuple[Floats, ...]

    def predict(self, batch: Batch) -> Floats2D:
        signal, slots = self.scaling.inputs(batch.values)
        for layer, weights in enumerate(self.weights):
            hidden = layer + 1 < len(self.weights)
            signal = apply_layer(signal, slots, weights, self.biases[layer], hidden)
            slots = np.empty((batch.size, 0), np.int64)
        return signal

    @property
    def cost(self) -> float:
        return 2e-4 * sum(weights.size for weights in self.weights)


@dataclass(frozen=True, eq=False)
class Neighbours:
    """The weighted mean of the nearest training rows' targets."""

    scaling: Scaling
    numbers: Floats2D  # inputs by points
    slots: Ints2D
    targets: Floats
    weights: Floats
    classes: int
    count: int
    by_distance: bool
    first_rare_slots: Ints  # by categorical feature; a level with no slot is near these

    def predict(self, batch: Batch) -> Floats2D:
        inputs = self.scaling.inputs(batch.values)
        nearest, squares = find_nearest(
            *inputs, self.numbers, self.slots, self.first_rare_slots, self.count
        )
        votes, targets = self.weights[nearest], self.targets[nearest]
        if self.by_distance:
            # A point at distance zero outvotes all that are not.
            exact = squares == 0
            nearness = 1 / np.sqrt(np.where(exact, 1.0, squares))
            votes *= np.where(exact[:, :1], exact, nearness)
        # A running sum has one order, whatever the size of the batch.
        votes /= votes.cumsum(axis=1)[:, -1:]
        out = np.zeros((batch.size, max(self.classes, 1)))
        if self.classes:
            rows = np.arange(batch.size)[:, None]
            np.add.at(out, (rows, targets.astype(np.int64)), votes)
        else:
            out[:, 0] = (votes * targets).cumsum(axis=1)[:, -1]
        return out

    @property
    def cost(self) -> float:
        return 3e-4 * (self.numbers.size + self.slots.size)
