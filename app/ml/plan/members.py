"""Taking a fitted ensemble apart: each member alone, and its first so many together."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from app.ml.arrays import Floats, Floats2D, Ints
from app.ml.data.batch import Batch
from app.ml.kernels.combining import softmax, weighted_median
from app.ml.kernels.tree_traversal import OUTPUT, ROOT
from app.ml.plan.combining import Blend, Median, Softmax, Stack
from app.ml.plan.forest import Forest
from app.ml.plan.node import Plan
from app.spec.bags import as_bagging
from app.spec.learners import Boosts
from app.spec.node import Node
from app.spec.nodes import AdaBoostSpec, StackingSpec, VotingSpec

# Evenly spread on a log scale, and the same for every fold's ensemble.
_SIZES = np.unique(np.outer([1, 10, 100, 1000], [1, 1.5, 2, 3, 4, 5, 6, 8]).astype(int))


def listed_members(spec: Node) -> list[Node]:
    """The members' specs, where each has its own."""
    return list(spec.estimators) if isinstance(spec, VotingSpec | StackingSpec) else []


@dataclass(frozen=True, eq=False)
class StagedOutputs:
    """Some rows' outputs from parts of one ensemble."""

    sizes: Ints
    stages: list[Floats2D]  # by size
    members: list[Floats2D]


@dataclass(frozen=True, eq=False)
class Ensemble:
    """An ensemble's plan, seen as members. A round of boosting counts as one."""

    spec: Node
    core: Forest | Blend | Median | Stack
    wrappers: tuple[Softmax, ...]  # innermost first

    @classmethod
    def of(cls, spec: Node, plan: Plan) -> Self | None:
        """None for a lone learner, or a fit that had nothing to learn."""
        wrappers: tuple[Softmax, ...] = ()
        while isinstance(plan, Softmax):
            wrappers = (plan, *wrappers)
            plan = plan.member
        boosts = isinstance(spec, Boosts | AdaBoostSpec)
        is_ensemble = boosts or as_bagging(spec) or listed_members(spec)
        if is_ensemble and isinstance(plan, Forest | Blend | Median | Stack):
            return cls(spec, plan, wrappers)
        return None

    @property
    def weights(self) -> Floats:
        """A stack has none of its own, and gives equal ones."""
        if isinstance(self.core, Stack):
            return np.ones(len(self.core.members))
        return self.core.weights[:: self._trees_per_round]

    @property
    def sizes(self) -> Ints:
        """The sizes worth plotting. A stack's meta-model needs all of its members."""
        if isinstance(self.core, Stack):
            return _SIZES[:0]
        count = len(self.weights)
        return np.append(_SIZES[count > _SIZES], count)

    def member(self, position: int) -> Plan:
        """One member of an ensemble other than a booster."""
        core = self.core
        if isinstance(core, Forest):
            trees = core
        elif len(core.members) == len(self.weights):
            return core.members[position]
        else:
            assert isinstance(core.members[0], Forest)  # A median's trees, set apart.
            trees = core.members[0]
        tree = _some_trees(trees, position, position + 1)
        tree.index[:, OUTPUT] = 0
        return replace(tree, weights=np.ones(1), bias=np.zeros(tree.values.shape[1]))

    def stages(self, batch: Batch) -> list[Floats2D]:
        """The outputs at each of `sizes`, for the price of one prediction."""
        core, weights = self.core, self.weights
        if isinstance(core, Stack):
            return []
        if isinstance(core, Median):
            outputs = np.hstack([member.predict(batch) for member in core.members])
            return [
                weighted_median(np.ascontiguousarray(outputs[:, :k]), weights[:k])
                for k in self.sizes
            ]
        total: Floats2D | float = 0.0
        stages = []
        for start, stop in pairwise([0, *self.sizes]):
            total = self._run(core, start, stop).predict(batch) + total
            if isinstance(self.spec, Boosts | AdaBoostSpec):
                stages.append(self.finish(total))
            else:
                with np.errstate(invalid="ignore"):  # The first weights may all be 0.
                    stages.append(
                        self.finish(total / weights[:stop].sum() * weights.sum())
                    )
        return stages

    def finish(self, total: Floats2D) -> Floats2D:
        """The ensemble's outputs, from the weighted sum of its members'."""
        if isinstance(self.core, Forest):
            total = total + self.core.bias
        for wrapper in self.wrappers:
            total = softmax(total, wrapper.sharpness, wrapper.from_shares)
        return total

    def staged_outputs(self, batch: Batch) -> StagedOutputs:
        """Only listed members are alike in every fit, so only they are scored alone."""
        listed = range(len(listed_members(self.spec)))
        members = [self.member(position).predict(batch) for position in listed]
        return StagedOutputs(self.sizes, self.stages(batch), members)

    @property
    def _trees_per_round(self) -> int:
        if isinstance(self.spec, Boosts) and isinstance(self.core, Forest):
            return len(np.unique(self.core.index[:, OUTPUT]))
        return 1

    def _run(self, core: Forest | Blend, start: int, stop: int) -> Plan:
        """The weighted sum of these members."""
        if isinstance(core, Blend):
            return Blend(core.members[start:stop], core.weights[start:stop], core.hard)
        each = self._trees_per_round
        return _some_trees(core, start * each, stop * each)


def _some_trees(forest: Forest, start: int, stop: int) -> Forest:
    index = forest.index[start:stop].copy()
    first = index[0, ROOT]
    end = forest.index[stop, ROOT] if stop < len(forest.index) else None
    index[:, ROOT] -= first
    return replace(
        forest,
        words=forest.words[first:end],
        index=index,
        weights=forest.weights[start:stop],
        bias=np.zeros_like(forest.bias),
    )
