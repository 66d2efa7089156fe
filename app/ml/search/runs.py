"""Any candidate as a fit that grows by rounds, so that it can be watched and stopped.

A run's plan after so many rounds is the one that `fit` gives for `with_rounds`.
"""

from typing import Protocol

from app.ml.arrays import Floats2D
from app.ml.context import Context
from app.ml.data.sample import Sample
from app.ml.ensembles.bagging import Bag, fit_member
from app.ml.fitting import constant_plan, fit
from app.ml.learners.boosting import Boosting
from app.ml.learners.mlp import Mlp
from app.ml.plan.node import Plan
from app.spec.bags import as_bagging
from app.spec.learners import Boosts, GrowsForest, MlpSpec
from app.spec.nodes import AnyNode


class Run(Protocol):
    def add_round(self, context: Context) -> None: ...

    def watched_outputs(self) -> Floats2D: ...

    def plan(self, rounds: int) -> Plan:
        """For a number of rounds at which the run was watched."""


def most_rounds(spec: AnyNode) -> int:
    if isinstance(spec, MlpSpec):
        return spec.max_iter
    return spec.n_estimators if isinstance(spec, Boosts | GrowsForest) else 1


def with_rounds(spec: AnyNode, rounds: int) -> AnyNode:
    if isinstance(spec, MlpSpec):
        return spec.model_copy(update={"max_iter": rounds})
    if isinstance(spec, Boosts | GrowsForest):
        return spec.model_copy(update={"n_estimators": rounds})
    return spec


def start(spec: AnyNode, sample: Sample, watched: Sample, context: Context) -> Run:
    if constant_plan(sample) is None:
        if isinstance(spec, Boosts):
            return Boosting(spec, sample, watched, context)
        if isinstance(spec, MlpSpec):
            return _Net(Mlp(spec, sample, context.rng()), watched)
        if isinstance(spec, GrowsForest):
            return _Forest(Bag(as_bagging(spec), sample, [], []), watched, context)
    return _AtOnce(fit(spec, sample, context), watched)


class _AtOnce:
    def __init__(self, plan: Plan, watched: Sample) -> None:
        self._plan, self._outputs = plan, plan.predict(watched.batch())

    def add_round(self, context: Context) -> None:
        pass

    def watched_outputs(self) -> Floats2D:
        return self._outputs

    def plan(self, rounds: int) -> Plan:
        return self._plan


class _Net:
    def __init__(self, descent: Mlp, watched: Sample) -> None:
        self._descent, self._watched = descent, watched.batch()
        self._rounds = 0
        self._plans: dict[int, Plan] = {}

    def add_round(self, context: Context) -> None:
        self._rounds += 1
        if not self._descent.settled:
            self._descent.add_pass(context)

    def watched_outputs(self) -> Floats2D:
        plan = self._plans[self._rounds] = self._descent.plan()
        return plan.predict(self._watched)

    def plan(self, rounds: int) -> Plan:
        return self._plans[rounds]


class _Forest:
    def __init__(self, bag: Bag, watched: Sample, context: Context) -> None:
        self._bag, self._watched, self._context = bag, watched.batch(), context
        self._total: Floats2D | float = 0.0

    def add_round(self, context: Context) -> None:
        bag, number = self._bag, len(self._bag.members)
        tree, _ = fit_member(bag.spec, bag.sample, number, self._context.part(number))
        bag.members.append(tree)
        self._total = tree.predict(self._watched) + self._total

    def watched_outputs(self) -> Floats2D:
        assert not isinstance(self._total, float), "no tree has been grown"
        return self._bag.smoothed(self._total / len(self._bag.members))

    def plan(self, rounds: int) -> Plan:
        bag = self._bag
        return Bag(bag.spec, bag.sample, bag.members[:rounds], []).plan()
