"""An ensemble's error as it grows, and its members' errors: in and out of sample."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from app.ml.arrays import Floats2D, Ints
from app.ml.data.batch import Batch
from app.ml.kernels.combining import weighted_median
from app.ml.metrics.scoring import Scored, score
from app.ml.plan.combining import Blend, Median, one_hot_votes
from app.ml.plan.diagnostics import StagedErrors
from app.ml.plan.members import Ensemble, StagedOutputs
from app.spec.learners import Boosts

MOST_MEMBERS = 200


def in_training(ensemble: Ensemble, batch: Batch, truth: Scored) -> StagedErrors:
    """`truth` gives the rows' targets, weights and threshold."""
    # A round of boosting predicts nothing alone.
    count = 0 if isinstance(ensemble.spec, Boosts) else len(ensemble.weights)
    members = [
        _error(truth, ensemble.member(position).predict(batch))
        for position in range(min(count, MOST_MEMBERS))
    ]
    by_size = _by_size(truth, ensemble.stages(batch))
    return StagedErrors(ensemble.sizes, by_size, np.array(members))


def across_folds(
    sizes: Ints, folds: Sequence[StagedOutputs], truth: Scored
) -> StagedErrors:
    """The errors of the folds' ensembles, whose rows are end to end in `truth`.

    Early stopping leaves each fold a size of its own. One that stopped sooner stands
    still, and at the last size each is whole, as it was for the model's metrics.
    """

    def stage(fold: StagedOutputs, size: int) -> Floats2D:
        place = np.searchsorted(fold.sizes[:-1], size) if size < sizes[-1] else -1
        return fold.stages[place]

    stages = [np.concatenate([stage(fold, size) for fold in folds]) for size in sizes]
    members = zip(*(fold.members for fold in folds), strict=True)
    errors = [_error(truth, np.concatenate(outputs)) for outputs in members]
    return StagedErrors(sizes, _by_size(truth, stages), np.array(errors))


def out_of_bag(
    ensemble: Ensemble, batch: Batch, truth: Scored, unseen: NDArray[np.bool_]
) -> StagedErrors:
    """At size k a row is scored by the first k members that never drew it.

    So the curve is that of a bag of k, until the rows run out of such members and it
    levels off at the out-of-bag score. `unseen` is members by rows.
    """
    sizes, core = ensemble.sizes, ensemble.core
    by_median = isinstance(core, Median)
    # Each row's outputs in order, for a median; otherwise their sums between sizes.
    slots = len(unseen) if by_median else len(sizes)
    empty = np.nan if by_median else 0.0
    gathered = np.full((batch.size, slots, truth.outputs.shape[1]), empty)
    voters, errors = np.zeros(batch.size, np.int64), []
    for position, is_unseen in enumerate(unseen):
        rows = np.flatnonzero(is_unseen)
        outputs = ensemble.member(position).predict(batch.take(rows))
        if position < MOST_MEMBERS:
            errors.append(_error(truth.at(rows), outputs))
        if by_median:
            gathered[rows, voters[rows]] = outputs
        else:
            votes = isinstance(core, Blend) and core.hard
            slot = np.searchsorted(sizes, voters[rows], side="right")
            gathered[rows, slot] += one_hot_votes(outputs) if votes else outputs
        voters[rows] += 1
    scored = np.flatnonzero(voters)
    gathered, voters = gathered[scored], voters[scored, None]
    if by_median:
        stages = [weighted_median(gathered[:, :k, 0].copy(), np.ones(k)) for k in sizes]
    else:
        sums = gathered.cumsum(axis=1) * ensemble.weights.sum()
        stages = [
            ensemble.finish(sums[:, place] / np.minimum(voters, size))
            for place, size in enumerate(sizes)
        ]
    return StagedErrors(sizes, _by_size(truth.at(scored), stages), np.array(errors))


def _by_size(truth: Scored, stages: Sequence[Floats2D]) -> Floats2D:
    """The error of each stage and, for classes, its log loss."""
    classifies = truth.outputs.shape[1] > 1
    errors = np.full((len(stages), 1 + classifies), np.nan)
    for place, outputs in enumerate(stages):
        errors[place, 0] = _error(truth, outputs)
        if classifies:
            errors[place, 1] = score("log_loss", replace(truth, outputs=outputs))
    return errors


def _error(truth: Scored, outputs: Floats2D) -> float:
    if not len(outputs) or np.isnan(outputs).any():
        return np.nan
    scored = replace(truth, outputs=outputs)
    if outputs.shape[1] == 1:
        return score("rmse", scored)
    return 1 - score("accuracy", scored)
