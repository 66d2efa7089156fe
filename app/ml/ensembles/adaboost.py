"""AdaBoost over any base learner: SAMME for classes, AdaBoost.R2 for numbers."""

from dataclasses import replace
from functools import partial

import numpy as np

from app.ml.context import Context
from app.ml.data.sample import Sample
from app.ml.data.splits import at_most, holdout
from app.ml.ensembles.combining import combine, shared_features
from app.ml.features.pipeline import FeaturePipeline
from app.ml.kernels.adaboost import LOSSES, r2_update, resample, samme_update
from app.ml.learners.base import Fit, OneStepLearner
from app.ml.objectives.log_loss import Softmax
from app.ml.plan.node import Plan
from app.ml.plan.wrappers import Linked, with_pipeline
from app.ml.validation.calibration import fit_inverse_temperature
from app.spec.nodes import AdaBoostSpec

# The temperature comes from a second run, on a part of the rows, scored on others.
_MOST_CALIBRATION_ROWS = 16_000
_MOST_SCORED_CELLS = 16_000
_SCORED_SHARE = 0.25


class AdaBoost(OneStepLearner[AdaBoostSpec]):
    def fit(self) -> Plan:
        sample, context = self.sample, self.context
        boost = partial(_boost, self.fit_member, self.spec)
        if not sample.table.classes:
            return with_pipeline(*boost(sample, context))
        rng, fitted, scored = context.rng(), [sample], sample
        if split := holdout(sample, _SCORED_SHARE, rng):
            fitted.append(sample.at(at_most(_MOST_CALIBRATION_ROWS, split.train, rng)))
            most = max(_MOST_SCORED_CELLS // sample.table.classes, 1000)
            scored = sample.at(at_most(most, split.test, rng))
        runs = context.map(boost, fitted, [len(each) for each in fitted])
        votes = scored.scored(with_pipeline(*runs[-1]).predict(scored.batch()))
        factor = fit_inverse_temperature(votes, from_probabilities=False)
        pipeline, plan = runs[0]
        return with_pipeline(pipeline, Linked(plan, Softmax(factor)))


def _boost(
    fit: Fit, spec: AdaBoostSpec, sample: Sample, context: Context
) -> tuple[FeaturePipeline, Plan]:
    """The members' shared pipeline, and their weighted vote or median."""
    assert spec.estimator is not None, "the spec is not resolved"
    features = shared_features(spec.estimator, sample)
    sample = features.sample
    batch, classes = sample.batch(), sample.table.classes
    present = len(np.unique(sample.labels)) if classes else 0
    # AdaBoost.R2 is defined by resampling.
    resamples = not classes or spec.estimator.needs_resampling
    weights, total = sample.weights.copy(), float(sample.weights.sum())
    members: list[Plan] = []
    estimator_weights: list[float] = []
    for number in range(spec.n_estimators):
        part = context.part(number, 1 / spec.n_estimators)
        if resamples:
            positions, counts = resample(weights, part.seed)
            own = replace(sample, rows=sample.rows[positions], weights=counts)
        else:
            own = replace(sample, weights=weights)
        member = fit(spec.estimator.for_rows(len(sample)), own, part)
        outputs, rate = member.predict(batch), spec.learning_rate
        if classes:
            error, estimator_weight, weights = samme_update(
                weights, total, outputs, sample.targets, present, rate
            )
        else:
            loss = LOSSES.index(spec.loss)
            error, estimator_weight, weights = r2_update(
                weights, total, outputs, sample.targets, loss, rate
            )
        # A member no better than chance ends the run, and is kept only if it is alone.
        if estimator_weight > 0 or not members:
            members.append(member)
            estimator_weights.append(estimator_weight if estimator_weight > 0 else 1.0)
        if error == 0 or estimator_weight <= 0:
            break
    plan = combine(members, np.array(estimator_weights), hard=True, classes=classes)
    return features.pipeline, plan
