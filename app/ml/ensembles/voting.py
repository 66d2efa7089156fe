"""Voting: unlike members fitted on the same rows, then averaged."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from app.ml.context import Context
from app.ml.data.sample import Sample
from app.ml.ensembles.combining import combine
from app.ml.ensembles.dividing import divides
from app.ml.fitting import fit, fitter
from app.ml.plan.combining import Softmax
from app.ml.plan.node import Plan
from app.spec.node import Node
from app.spec.nodes import VotingSpec


@fitter.register
def fit_voting(spec: VotingSpec, sample: Sample, context: Context) -> Plan:
    members = context.distribute(
        partial(_fit_member, sample), spec.estimators, divides=divides
    )
    return vote(spec, members, sample)


def vote(spec: VotingSpec, members: Sequence[Plan], sample: Sample) -> Plan:
    weights = np.array(spec.weights or [1.0] * len(members))
    plan = combine(members, weights, spec.voting == "hard", sample.table.classes)
    return plan if spec.temperature == 1 else Softmax(plan, 1 / spec.temperature, True)


def _fit_member(sample: Sample, spec: Node, context: Context) -> Plan:
    return fit(spec, sample, context)
