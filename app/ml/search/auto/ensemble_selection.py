"""Greedy ensemble selection (Caruana 2004) on out-of-fold (rows, outputs) arrays."""

from collections.abc import Sequence
from itertools import compress
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from app.ml.arrays import Floats, Floats2D, Ints
from app.ml.kernels.combining import softmax
from app.ml.metrics.base import Metric
from app.ml.metrics.classification import LogLoss
from app.ml.metrics.scored import Scored
from app.ml.search.auto.footprint import Footprint, price_of
from app.ml.validation.calibration import fit_inverse_temperature

_STEPS = 20
# On the weights' squares, over the number of rows: few rows cannot prove a member best.
_WEIGHT_PENALTY = 8
_MOST_CALIBRATED_CELLS = 60_000


class _Choice(NamedTuple):
    cost: float  # the loss, raised by the price of the members
    counts: Floats


def choose_weights(
    metric: Metric,
    outputs: Sequence[Floats2D],
    truth: Scored,
    footprints: Sequence[Footprint],
) -> Floats:
    """Weights that sum to 1. `truth` gives the rows' targets and weights."""
    parts, losses_of = metric.surrogate.blend_loss(outputs, truth)

    penalty = _WEIGHT_PENALTY / len(truth.targets)

    def choose_among(members: Ints) -> _Choice:
        counts, total, own = (
            np.zeros(len(parts)),
            np.zeros(parts.shape[1]),
            parts[members],
        )
        for step in range(1, _STEPS + 1):
            squares = (counts @ counts + 2 * counts[members] + 1) / step**2
            costs = losses_of((total + own) / step) * (1 + penalty * squares)
            best = members[costs.argmin()]
            counts[best] += 1
            total += parts[best]
        return rated(counts)

    def rated(counts: Floats) -> _Choice:
        price = price_of(list(compress(footprints, counts)))
        price += penalty * float(counts @ counts / counts.sum() ** 2)
        return _Choice(
            float(losses_of(counts @ parts / counts.sum())) * (1 + price), counts
        )

    choice = choose_among(np.arange(len(parts)))
    # Backward elimination. Once a member goes, the others' weights are chosen again.
    while len(members := np.flatnonzero(choice.counts)) > 1:
        fewer = [choice.counts * (np.arange(len(parts)) != m) for m in members]
        best = min(map(rated, fewer), key=attrgetter("cost"))
        best = min(
            best, choose_among(np.flatnonzero(best.counts)), key=attrgetter("cost")
        )
        if best.cost > choice.cost:
            break
        choice = best
    counts = choice.counts
    weights: Floats = counts / counts.sum()
    if metric.is_smooth:
        return weights
    return _best_by(metric, weights, outputs, truth)


def choose_temperature(scored: Scored) -> float:
    """1, unless another gains more than fitting one number would by chance."""
    rows, classes = scored.outputs.shape
    if scored.task == "regression":
        return 1.0
    scored = scored.at(np.arange(0, rows, rows * classes // _MOST_CALIBRATED_CELLS + 1))
    temperature = round(1 / fit_inverse_temperature(scored, from_probabilities=True), 3)
    tempered = softmax(scored.outputs, 1 / max(temperature, 0.05), True)
    gain = LogLoss().loss(scored) - LogLoss().loss(scored.with_outputs(tempered))
    return min(max(temperature, 0.05), 100) if gain * len(scored.targets) > 2 else 1.0


def blended(weights: Floats, outputs: Sequence[Floats2D]) -> Floats2D:
    return np.asarray(sum(w * o for w, o in zip(weights, outputs, strict=True) if w))


def _best_by(
    metric: Metric, weights: Floats, outputs: Sequence[Floats2D], truth: Scored
) -> Floats:
    """The weights, or a move towards one member if that is clearly better."""

    def loss_of(weights: Floats) -> float:
        return metric.search_loss(truth.with_outputs(blended(weights, outputs)))

    alone = np.eye(len(weights))
    moves = [*alone, *(alone + weights) / 2]
    best: Floats = min(moves, key=loss_of)
    now = loss_of(weights)
    return (
        best if loss_of(best) < now - np.sqrt(now / len(truth.targets)) / 2 else weights
    )
