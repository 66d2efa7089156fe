"""Voting: unlike members fitted on the same rows, then averaged."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from app.ml.context import Context
from app.ml.data.sample import Sample
from app.ml.ensembles.combining import combine
from app.ml.learners.base import Fit, OneStepLearner
from app.ml.objectives.log_loss import Softmax
from app.ml.plan.node import Plan
from app.ml.plan.wrappers import Linked
from app.spec.node import Node
from app.spec.nodes import VotingSpec


class Voting(OneStepLearner[VotingSpec]):
    def fit(self) -> Plan:
        members = self.context.distribute(
            partial(_fit_member, self.fit_member, self.sample),
            self.spec.estimators,
            divides=lambda member: member.has_parallel_members,
        )
        return vote(self.spec, members, self.sample)


def vote(spec: VotingSpec, members: Sequence[Plan], sample: Sample) -> Plan:
    weights = np.array(spec.weights or [1.0] * len(members))
    plan = combine(members, weights, spec.voting == "hard", sample.table.classes)
    if spec.temperature == 1:
        return plan
    return Linked(plan, Softmax(1 / spec.temperature, from_probabilities=True))


def _fit_member(fit: Fit, sample: Sample, spec: Node, context: Context) -> Plan:
    return fit(spec, sample, context)
