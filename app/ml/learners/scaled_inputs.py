"""Standardised and one-hot inputs, for linear models, neural nets and neighbours."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from app.ml.arrays import Floats, Floats2D, Ints, Ints2D
from app.ml.data.sample import Sample, Table
from app.ml.kernels.moments import moments
from app.ml.objectives.base import EncodedTargets
from app.ml.plan.network import Net, Scaling
from app.ml.plan.node import Plan
from app.ml.plan.wrappers import with_link

# With this many one-hot slots for each input that is set, a sparse matrix is quicker.
_SPARSE_FROM = 6


def fit_scaling(
    sample: Sample, values: Floats2D, degree: int = 1, most_levels: int | None = None
) -> Scaling:
    """Scaling for the sample's features, whose rows are `values`.

    Each level with rows gets a slot. The rest, and any past `most_levels`, share NaN's.
    """
    numeric = sample.features[~sample.is_categorical]
    categorical = sample.features[sample.is_categorical]
    numbers = values if len(numeric) == values.shape[1] else values.take(numeric, 1)
    means, scales, gaps = moments(numbers, sample.weights)
    levels, slots, taken = sample.table.batch.binning.levels, [], 0
    for feature in categorical:
        # NaN comes first, then the levels, commonest first.
        places = np.fmax(values[:, feature], -1).astype(np.int64) + 1
        seen = np.bincount(places, minlength=levels[feature] + 1) > 0
        if most_levels and seen[most_levels + 1 :].any():
            seen[0], seen[most_levels + 1 :] = True, False
        slots.append(
            np.where(seen, taken + seen.cumsum() - 1, taken if seen[0] else -1)
        )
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
    # Every training row has a slot for each category.
    rows = np.repeat(np.arange(len(values)), slots.shape[1])
    hot = (rows, slots.ravel())
    if width > _SPARSE_FROM * (numbers.shape[1] + slots.shape[1]):
        shape = (len(values), scaling.slot_count)
        one_hot = sparse.csr_matrix((np.ones(len(rows)), hot), shape=shape)
        return sparse.hstack([sparse.csr_matrix(numbers), one_hot], "csr")
    matrix: Floats2D = np.zeros((len(values), width))
    matrix[:, : numbers.shape[1]] = numbers
    matrix[:, numbers.shape[1] :][hot] = 1
    return matrix


def rare_slots(table: Table, scaling: Scaling) -> list[Ints]:
    """For each categorical feature, the slots of its rare levels, in order of level."""
    first_rare, found = table.first_rare_levels, []
    ranges = pairwise(scaling.slot_starts.tolist())
    for feature, (start, end) in zip(scaling.categorical, ranges, strict=True):
        slots = scaling.slots[start:end]
        rare = slots[1 + (0 if first_rare is None else first_rare[feature]) :]
        rare = rare[rare >= 0]
        found.append(rare if len(rare) else slots[slots >= 0])
    return found


def net_plan(
    table: Table,
    scaling: Scaling,
    weights: list[Floats2D],
    biases: list[Floats],
    targets: EncodedTargets,
) -> Plan:
    """Fitted layers, each (inputs, outputs), as a plan with the table's outputs."""
    scaling, first = _with_unseen_slots(table, scaling, weights[0].astype(float))
    weights = [first, *weights[1:]]
    last = np.zeros((len(weights[-1]), table.outputs))
    last[:, targets.outputs] = weights[-1] * targets.scale
    net = Net(
        scaling,
        (*(np.ascontiguousarray(w, float) for w in weights[:-1]), last),
        (*(b.astype(float) for b in biases[:-1]), targets.decode(biases[-1][None])[0]),
    )
    return with_link(net, table.objective.link)


def _with_unseen_slots(
    table: Table, scaling: Scaling, weights: Floats2D
) -> tuple[Scaling, Floats2D]:
    """Where no training row had NaN, add a slot with the rare levels' mean weights."""
    count, slots = scaling.slot_count, scaling.slots.copy()
    by_slot = weights[len(weights) - count :]
    added: list[Floats] = []
    ranges = pairwise(scaling.slot_starts.tolist())
    for rare, (start, end) in zip(rare_slots(table, scaling), ranges, strict=True):
        own = slots[start:end]
        if own[0] < 0:
            own[own < 0] = count + len(added)
            added.append(by_slot[rare].sum(axis=0) / len(rare))
    return replace(scaling, slots=slots), np.vstack([weights, *added])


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
