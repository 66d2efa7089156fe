"""Preparing a sample for the learners that need scaled inputs or dense labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from app.ml.arrays import Floats, Floats2D, Ints, Ints2D
from app.ml.data.sample import Sample
from app.ml.kernels.moments import moments
from app.ml.plan.combining import Softmax
from app.ml.plan.network import Net, Scaling
from app.ml.plan.node import Plan

# A score that no softmax turns into a probability worth the name.
ABSENT_CLASS_SCORE = -1e3
# With this many one-hot slots for each input that is set, a sparse matrix is quicker.
_SPARSE_FROM = 6


@dataclass(frozen=True)
class Targets:
    """A sample's targets as libraries want them, and the way back.

    Classes are renumbered, since a draw or a fold may lack some. Numbers are centred
    and scaled, since libraries that work in float32 would lose a large one's detail.
    """

    values: Floats
    present: Ints  # the class that each label stands for; empty for regression
    centre: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, sample: Sample) -> Targets:
        if sample.table.classes:
            seen = np.bincount(sample.labels) > 0
            labels = seen.cumsum(dtype=float)[sample.labels] - 1
            return cls(labels, np.flatnonzero(seen))
        means, scales, _ = moments(sample.targets[:, None], sample.weights)
        # A power of two rescales without rounding.
        centre, scale = float(means[0]), float(2 ** np.round(np.log2(scales[0])))
        return cls(
            (sample.targets - centre) / scale, np.empty(0, np.int64), centre, scale
        )

    @property
    def outputs(self) -> Ints:
        """The plan's output for each of the library's; two classes have one score."""
        if len(self.present) == 0:
            return np.zeros(1, np.int64)
        return self.present[1:] if len(self.present) == 2 else self.present

    def bias(self, library_bias: Floats, classes: int) -> Floats:
        if not classes:
            return library_bias * self.scale + self.centre
        bias = np.full(classes, ABSENT_CLASS_SCORE)
        bias[self.present] = 0.0
        bias[self.outputs] = library_bias
        return bias


def fit_scaling(
    sample: Sample, values: Floats2D, degree: int = 1, most_levels: int | None = None
) -> Scaling:
    """Scaling for the sample's features, whose rows are `values`."""
    numeric = sample.features[~sample.is_categorical]
    categorical = sample.features[sample.is_categorical]
    numbers = values if len(numeric) == values.shape[1] else values.take(numeric, 1)
    means, scales, gaps = moments(numbers, sample.weights)
    slots, taken = [], 0
    for feature in categorical:
        # Missing comes first, then the levels, which are in order of frequency.
        places = np.nan_to_num(values[:, feature], nan=-1).astype(np.int64) + 1
        seen = np.bincount(places)[: most_levels and most_levels + 1] > 0
        slots.append(np.where(seen, taken + seen.cumsum() - 1, -1))
        taken += int(seen.sum())
    return Scaling(
        numeric,
        means,
        scales,
        _products(len(numeric), degree),
        numeric[gaps > 0],
        categorical,
        np.cumsum([0, *map(len, slots)]),
        np.concatenate([np.empty(0, np.int64), *slots]),
    )


def design_matrix(scaling: Scaling, values: Floats2D) -> Any:
    """The inputs as one matrix for scikit-learn: sparse if it is mostly zeros."""
    numbers, slots = scaling.inputs(values)
    width = numbers.shape[1] + scaling.slot_count
    if not slots.size:
        return numbers
    rows, columns = np.nonzero(slots >= 0)
    hot = (rows, slots[rows, columns])
    if width > _SPARSE_FROM * (numbers.shape[1] + slots.shape[1]):
        shape = (len(values), scaling.slot_count)
        one_hot = sparse.csr_matrix((np.ones(len(rows)), hot), shape=shape)
        return sparse.hstack([sparse.csr_matrix(numbers), one_hot], "csr")
    matrix: Floats2D = np.zeros((len(values), width))
    matrix[:, : numbers.shape[1]] = numbers
    matrix[:, numbers.shape[1] :][hot] = 1
    return matrix


def net_plan(
    scaling: Scaling,
    weights: list[Floats2D],
    biases: list[Floats],
    targets: Targets,
    classes: int,
) -> Plan:
    """Fitted layers as a plan, with the last one giving the table's outputs."""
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


def _products(count: int, degree: int) -> Ints2D:
    """Every product of up to `degree` inputs, as an earlier term times an input."""
    products: list[tuple[int, int]] = []
    latest = [(term, term) for term in range(count)]
    for _ in range(degree - 1):
        longer = []
        for term, last_factor in latest:
            for factor in range(last_factor, count):
                longer.append((count + len(products), factor))
                products.append((term, factor))
        latest = longer
    return np.array(products, np.int64).reshape(-1, 2)
