"""The plan nodes that turn their members' outputs into one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.ml.arrays import Floats, Floats2D, Ints
from app.ml.data.batch import Batch, Binning
from app.ml.data.documents import DocumentsByFeature
from app.ml.kernels.combining import add_weighted, weighted_median
from app.ml.plan.node import Plan

# What it costs to call one member, in microseconds.
_CALL = 0.5


@dataclass(frozen=True, eq=False)
class Constant:
    """The same outputs for every row."""

    outputs: Floats

    def predict(self, batch: Batch) -> Floats2D:
        return np.tile(self.outputs, (batch.size, 1))

    @property
    def cost(self) -> float:
        return 0.0


@dataclass(frozen=True, eq=False)
class Blend:
    """The weighted mean of the members' outputs or, if `hard`, of their votes."""

    members: tuple[Plan, ...]
    weights: Floats  # they sum to 1
    hard: bool

    def predict(self, batch: Batch) -> Floats2D:
        total = None
        for member, weight in zip(self.members, self.weights.tolist(), strict=True):
            outputs = member.predict(batch)
            total = np.zeros(outputs.shape) if total is None else total
            add_weighted(
                total, one_hot_votes(outputs) if self.hard else outputs, weight
            )
        assert total is not None
        return total

    @cached_property
    def cost(self) -> float:
        return _cost_of(self.members)


@dataclass(frozen=True, eq=False)
class Median:
    """The weighted median of all the members' outputs, laid side by side."""

    members: tuple[Plan, ...]
    weights: Floats

    def predict(self, batch: Batch) -> Floats2D:
        outputs = np.hstack([member.predict(batch) for member in self.members])
        return weighted_median(outputs, self.weights)

    @cached_property
    def cost(self) -> float:
        return _cost_of(self.members) + 0.03 * len(self.weights)


@dataclass(frozen=True, eq=False)
class Quantiles:
    """A member for each level. Sorting their outputs keeps them from crossing.

    The first output repeats the one at `central`, as the row's prediction.
    """

    members: tuple[Plan, ...]
    central: int

    def predict(self, batch: Batch) -> Floats2D:
        outputs = [member.predict(batch) for member in self.members]
        return sorted_quantiles(outputs, self.central)

    @cached_property
    def cost(self) -> float:
        return _cost_of(self.members)


@dataclass(frozen=True, eq=False)
class Stack:
    """A meta-model whose features are the members' outputs, then `passthrough`."""

    members: tuple[Plan, ...]
    passthrough: Ints
    binning: Binning
    final: Plan
    takes_logs: bool = False  # of the members' outputs, for a meta-model's log link

    def predict(self, batch: Batch) -> Floats2D:
        return self.predict_from(self.features(batch), batch.documents)

    def features(self, batch: Batch) -> Floats2D:
        outputs = [member.predict(batch) for member in self.members]
        return stacked_features(outputs, batch, self.passthrough, self.takes_logs)

    def predict_from(
        self, features: Floats2D, documents: DocumentsByFeature
    ) -> Floats2D:
        """The meta-model's outputs. `documents` are those that the members read."""
        if documents:
            first = features.shape[1] - len(self.passthrough)
            documents = passed_on(documents, self.passthrough, first)
        return self.final.predict(Batch(features, self.binning, None, documents))

    @cached_property
    def cost(self) -> float:
        return _cost_of((*self.members, self.final))


def one_hot_votes(probabilities: Floats2D) -> Floats2D:
    """1 for each row's likeliest class, and 0 for the others."""
    winners = probabilities.argmax(axis=1)[:, None]
    votes: Floats2D = (winners == np.arange(probabilities.shape[1])) * 1.0
    return votes


def sorted_quantiles(by_level: Sequence[Floats2D], central: int) -> Floats2D:
    """`Quantiles`' outputs. Sorting never raises the pinball loss (rearrangement)."""
    outputs = np.concatenate([by_level[0], *by_level], axis=1)
    outputs[:, 1:].sort(axis=1)
    outputs[:, 0] = outputs[:, 1 + central]
    return outputs


def stacked_features(
    outputs: Sequence[Floats2D], batch: Batch, passthrough: Ints, takes_logs: bool
) -> Floats2D:
    if takes_logs:
        outputs = [np.log(output) for output in outputs]
    # Of two classes, the first's probability says nothing that the second's does not.
    columns = [output[:, 1:] if output.shape[1] == 2 else output for output in outputs]
    if len(passthrough):
        columns.append(batch.values[:, passthrough])
    return np.ascontiguousarray(np.concatenate(columns, axis=1))


def passed_on[T](
    by_feature: Mapping[int, T], passthrough: Ints, first: int
) -> dict[int, T]:
    """The same by the meta-model's features, where `passthrough` begins at `first`."""
    places = enumerate(passthrough.tolist(), first)
    return {place: by_feature[old] for place, old in places if old in by_feature}


def _cost_of(members: Sequence[Plan]) -> float:
    return sum(member.cost + _CALL for member in members)
