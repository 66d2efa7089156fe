"""An ensemble's error as it grows, and its members' errors: in and out of sample."""

from collections.abc import Sequence

import numpy as np

from app.ml.arrays import Bools2D, Floats2D, Ints
from app.ml.features.unseen_levels import Imputed
from app.ml.inspection.report_schema import ErrorMetric
from app.ml.metrics.registry import METRICS
from app.ml.metrics.scored import Scored
from app.ml.plan.combining import Blend, Median
from app.ml.plan.diagnostics import StagedErrors
from app.ml.plan.members import Ensemble, StagedOutputs
from app.ml.validation.out_of_bag import Aggregation, PartialVotes

MOST_MEMBERS = 200


def in_training(ensemble: Ensemble, inputs: Imputed, truth: Scored) -> StagedErrors:
    """`truth` gives the rows' targets, weights and threshold."""
    # A round of boosting predicts nothing alone.
    count = 0 if ensemble.spec.is_booster else len(ensemble.weights)
    members = [
        _error(truth, inputs.averaged(ensemble.member(position).predict(inputs.batch)))
        for position in range(min(count, MOST_MEMBERS))
    ]
    by_size = _by_size(truth, [*map(inputs.averaged, ensemble.stages(inputs.batch))])
    return StagedErrors(ensemble.sizes, by_size, np.array(members))


def across_folds(
    sizes: Ints, folds: Sequence[StagedOutputs], truth: Scored
) -> StagedErrors:
    """The errors of the folds' ensembles, whose rows are end to end in `truth`.

    A fold that stopped early repeats its final outputs at larger sizes. At the last
    size every fold gives its final outputs, as it did for the model's metrics.
    """

    def stage(fold: StagedOutputs, size: int) -> Floats2D:
        place = np.searchsorted(fold.sizes[:-1], size) if size < sizes[-1] else -1
        return fold.stages[place]

    stages = [np.concatenate([stage(fold, size) for fold in folds]) for size in sizes]
    members = zip(*(fold.members for fold in folds), strict=True)
    errors = [_error(truth, np.concatenate(outputs)) for outputs in members]
    return StagedErrors(sizes, _by_size(truth, stages), np.array(errors))


def out_of_bag(
    ensemble: Ensemble, inputs: Imputed, truth: Scored, never_drew: Bools2D
) -> StagedErrors:
    """At size k a row is scored by the first k members that never drew it.

    So the curve is that of a bag of k, until the rows run out of such members and it
    levels off at the out-of-bag score. `never_drew` is (members, rows).
    """
    sizes, core, batch, errors = ensemble.sizes, ensemble.core, inputs.batch, []
    aggregation: Aggregation = "median" if isinstance(core, Median) else "mean"
    if isinstance(core, Blend) and core.hard:
        aggregation = "vote"
    votes = PartialVotes(
        (batch.size, truth.outputs.shape[1]), sizes.tolist(), aggregation
    )
    for position, mask in enumerate(never_drew[:, inputs.origins]):
        rows = np.flatnonzero(mask)
        outputs = ensemble.member(position).predict(batch.take(rows))
        if position < MOST_MEMBERS:
            own = rows < len(truth.targets)  # and not the copies
            errors.append(_error(truth.at(rows[own]), outputs[own]))
        votes.add(rows, outputs)
    scored = np.flatnonzero(never_drew.any(axis=0))
    stages = votes.stages(ensemble.weights.sum())
    if aggregation != "median":
        stages = [ensemble.from_sum(stage) for stage in stages]
    stages = [inputs.averaged(stage)[scored] for stage in stages]
    return StagedErrors(sizes, _by_size(truth.at(scored), stages), np.array(errors))


def _by_size(truth: Scored, stages: Sequence[Floats2D]) -> Floats2D:
    """The error of each stage and, for classes, its log loss."""
    classifies = truth.task == "classification"
    errors = np.full((len(stages), 1 + classifies), np.nan)
    for place, outputs in enumerate(stages):
        errors[place, 0] = _error(truth, outputs)
        if classifies:
            errors[place, 1] = METRICS["log_loss"].score(truth.with_outputs(outputs))
    return errors


def _error(truth: Scored, outputs: Floats2D) -> float:
    if not len(outputs) or np.isnan(outputs).any():
        return np.nan
    scored = truth.with_outputs(outputs)
    if scored.task == "regression":
        return METRICS[regression_error(scored.tweedie_power, scored.quantiles)].score(
            scored
        )
    return 1 - METRICS["accuracy"].score(scored)


def regression_error(
    tweedie_power: float | None, quantiles: Sequence[float]
) -> ErrorMetric:
    """The metric by which a regression's members and stages are shown."""
    if quantiles:
        return "pinball"
    return "deviance" if tweedie_power else "rmse"
