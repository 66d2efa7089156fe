"""A stored ensemble's members, and its staged outputs: those of its first k members.

Plans join trees into one forest to predict quickly, so a report has to find them again.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from app.ml.arrays import Floats, Floats2D, Ints
from app.ml.data.batch import Batch
from app.ml.features.pipeline import FeaturePipeline
from app.ml.features.unseen_levels import Imputed
from app.ml.kernels.combining import weighted_median
from app.ml.kernels.tree_traversal import OUTPUT, ROOT
from app.ml.objectives.base import Link
from app.ml.plan.combining import Blend, Median, Quantiles, Stack, sorted_quantiles
from app.ml.plan.exposure import Exposed, times_exposure, with_exposure
from app.ml.plan.forest import Forest
from app.ml.plan.node import Plan
from app.ml.plan.trend import Trend, Trended
from app.ml.plan.wrappers import Linked, Transformed
from app.spec.node import Node

# Evenly spread on a log scale, and the same for every fold's ensemble.
_SIZES = np.unique(np.outer([1, 10, 100, 1000], [1, 1.5, 2, 3, 4, 5, 6, 8]).astype(int))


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
    pipeline: FeaturePipeline | None  # applied before the core
    links: tuple[Link, ...]  # applied after it, in this order
    trend: Trend | None = None  # restored after those
    exposure: int | None = None  # the feature that multiplies last
    # Of a booster with several quantiles: each level's rounds, and the central level.
    levels: tuple[Self, ...] = ()
    central: int = 0

    @classmethod
    def of(cls, spec: Node, plan: Plan) -> Self | None:
        """None for a lone learner, or a fit that had nothing to learn."""
        pipeline, links, trend, exposure = None, list[Link](), None, None
        if isinstance(plan, Exposed):
            exposure, plan = plan.feature, plan.member
        if isinstance(plan, Trended):
            trend, plan = plan.trend, plan.member
        if isinstance(plan, Quantiles):
            levels = tuple(filter(None, (cls.of(spec, each) for each in plan.members)))
            if not levels:
                return None
            return cls(
                spec, levels[0].core, None, (), trend, None, levels, plan.central
            )
        if isinstance(plan, Transformed):
            pipeline, plan = plan.pipeline, plan.member
        while isinstance(plan, Linked):
            links.insert(0, plan.link)
            plan = plan.member
        is_ensemble = spec.is_sequential or spec.has_parallel_members
        if is_ensemble and isinstance(plan, Forest | Blend | Median | Stack):
            return cls(spec, plan, pipeline, tuple(links), trend, exposure)
        return None

    def inputs(self, batch: Batch) -> Imputed:
        """From the plan's features to the rows that `member` and `stages` read."""
        return self.pipeline.apply(batch) if self.pipeline else Imputed(batch)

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
        member = self._member(position)
        member = Trended(member, self.trend) if self.trend else member
        return with_exposure(member, self.exposure)

    def stages(self, batch: Batch) -> list[Floats2D]:
        """The outputs at each of `sizes`, for the price of one prediction."""
        stages, trend = self._stages(batch), self.trend
        stages = [trend.restored(each, batch) for each in stages] if trend else stages
        return [times_exposure(each, batch, self.exposure) for each in stages]

    def _member(self, position: int) -> Plan:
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

    def _stages(self, batch: Batch) -> list[Floats2D]:
        if self.levels:
            by_level = [level.staged_outputs(batch).stages for level in self.levels]
            by_size = zip(*by_level, strict=True)
            return [sorted_quantiles(each, self.central) for each in by_size]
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
            total = self._sum_of(core, start, stop).predict(batch) + total
            if self.spec.is_sequential:
                stages.append(self.from_sum(total))
            else:
                with np.errstate(invalid="ignore"):  # The first weights may all be 0.
                    stages.append(
                        self.from_sum(total / weights[:stop].sum() * weights.sum())
                    )
        return stages

    def from_sum(self, total: Floats2D) -> Floats2D:
        """The ensemble's outputs, from the weighted sum of its members'."""
        if isinstance(self.core, Forest):
            total = total + self.core.bias
        for link in self.links:
            total = link.inverse(total)
        return total

    def staged_outputs(self, batch: Batch) -> StagedOutputs:
        """Only listed members are alike in every fit, so only they are scored alone."""
        imputed = self.inputs(batch)
        listed = range(len(self.spec.listed_members()))
        members = [self.member(position).predict(imputed.batch) for position in listed]
        stages = map(imputed.averaged, self.stages(imputed.batch))
        return StagedOutputs(self.sizes, [*stages], [*map(imputed.averaged, members)])

    @property
    def _trees_per_round(self) -> int:
        if self.spec.is_booster and isinstance(self.core, Forest):
            return len(np.unique(self.core.index[:, OUTPUT]))
        return 1

    def _sum_of(self, core: Forest | Blend, start: int, stop: int) -> Plan:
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
