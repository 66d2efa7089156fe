"""The registry of learners, and the one way to fit a spec: sample in, plan out."""

from typing import Any

from app.ml.context import Context
from app.ml.data.batch import Batch
from app.ml.data.sample import Sample
from app.ml.data.splits import holdout
from app.ml.ensembles.adaboost import AdaBoost
from app.ml.ensembles.bagging import Bagging
from app.ml.ensembles.stacking import Stacking
from app.ml.ensembles.voting import Voting
from app.ml.learners.base import ConstantLearner, Learner, Setup, has_one_target
from app.ml.learners.detrending import Detrended
from app.ml.learners.early_stopping import best_steps
from app.ml.learners.exposure import PerExposure
from app.ml.learners.gradient_boosting.learner import GradientBoosting
from app.ml.learners.knn import Knn
from app.ml.learners.linear import Linear
from app.ml.learners.mlp import Mlp
from app.ml.learners.quantiles import PerQuantile
from app.ml.learners.tree import Tree
from app.ml.learners.xgboost.learner import XGBoost
from app.ml.plan.node import Plan
from app.spec import learners, nodes
from app.spec.node import EarlyStoppingRule, Node

LEARNERS: dict[type[Node], type[Learner[Any]]] = {
    learners.TreeSpec: Tree,
    learners.LinearSpec: Linear,
    learners.MlpSpec: Mlp,
    learners.KnnSpec: Knn,
    learners.GradientBoostingSpec: GradientBoosting,
    learners.XGBoostSpec: XGBoost,
    learners.RandomForestSpec: Bagging,
    learners.ExtraTreesSpec: Bagging,
    nodes.BaggingSpec: Bagging,
    nodes.AdaBoostSpec: AdaBoost,
    nodes.VotingSpec: Voting,
    nodes.StackingSpec: Stacking,
}


def start(
    spec: Node, sample: Sample, context: Context, validation: Batch | None = None
) -> Learner[Any]:
    """A learner for a resolved spec, before its first step."""
    return _start(Setup(spec, sample, validation, context, fit))


def _start(setup: Setup[Node]) -> Learner[Any]:
    """Each wrapper takes what it handles off the table, and comes back here."""
    table = setup.sample.table
    if table.exposure is not None:
        return PerExposure(setup, _start)
    if table.trend is not None:
        return Detrended(setup, _start)
    is_constant = has_one_target(setup.sample)
    # An ensemble hands all levels down to its members, and then joins their outputs.
    if len(table.objective.quantiles) > 1 and (is_constant or setup.spec.inputs):
        return PerQuantile(setup, _start)
    return ConstantLearner(setup) if is_constant else LEARNERS[type(setup.spec)](setup)


def fit(spec: Node, sample: Sample, context: Context) -> Plan:
    """Fit on the whole sample. Early stopping only chooses the number of steps."""
    steps, share = spec.steps, 1.0
    if rule := spec.early_stopping:
        steps, share = _stop_early(spec, rule, sample, context.part(0, 0.5)), 0.5
    plan = start(spec, sample, context).run(steps, share)
    context.finish()
    return plan


def _stop_early(
    spec: Node, rule: EarlyStoppingRule, sample: Sample, context: Context
) -> int:
    split = holdout(sample, rule.validation_fraction, context.rng())
    if split is None or has_one_target(train := sample.at(split.train)):
        return spec.steps
    validation = sample.at(split.test)
    learner = start(spec, train, context, validation.batch())
    return best_steps(learner, validation, rule)
