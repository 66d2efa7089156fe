"""A trained model's metrics and threshold, from the outputs that validation gave."""

from dataclasses import dataclass, replace

import numpy as np

from app.errors import Notice
from app.ml.arrays import Floats2D, Ints
from app.ml.context import Context
from app.ml.data.splits import at_most
from app.ml.loading import TrainingData
from app.ml.metrics.estimates import Metrics, bootstrap_metrics, estimates_of
from app.ml.metrics.scored import Scored
from app.ml.plan.clipping import clipped
from app.ml.recipe.resolving import Recipe
from app.ml.validation.out_of_fold import OutOfFold, predict
from app.ml.validation.thresholds import choose_threshold

_TRAINING_SCORES_ROWS = (2_000, 10_000)
_TRAINING_SCORES_MICROSECONDS = 100_000
# Rows that are near in time err alike, so intervals resample blocks of them.
_TIME_BLOCKS = 20


@dataclass(frozen=True)
class Measured:
    held_out: Scored
    threshold: float | None
    warnings: list[Notice]
    metrics: Metrics | None = None
    train_metrics: Metrics | None = None
    shuffled_metrics: Metrics | None = None


def measure(
    recipe: Recipe,
    data: TrainingData,
    out_of_fold: OutOfFold,
    shuffled: OutOfFold | None,
    context: Context,
) -> Measured:
    def scored(rows: Ints, outputs: Floats2D) -> Scored:
        outputs = np.ascontiguousarray(clipped(outputs, recipe.limits))
        return data.sample.table.scored(rows, outputs, data.row_weights[rows])

    held_out = replace(
        scored(out_of_fold.positions, out_of_fold.outputs),
        groups=_resampled_together(data, out_of_fold.positions),
    )
    threshold, held_out, warnings = choose_threshold(
        recipe.threshold, held_out, context.rng()
    )
    if recipe.validation.method == "none":
        return Measured(held_out, threshold, warnings)
    plan, sample = out_of_fold.plan, data.sample
    affordable = _TRAINING_SCORES_MICROSECONDS / (plan.cost + 1)
    count = int(np.clip(affordable, *_TRAINING_SCORES_ROWS))
    rows = at_most(count, sample.rows, context.rng())
    outputs = predict(plan, sample.table.batch.take(rows), context.part(0, 0.5))
    others = [scored(rows, outputs)]
    if shuffled and len(shuffled.positions):
        others.append(scored(shuffled.positions, shuffled.outputs))
    every = [held_out, *(replace(each, threshold=threshold) for each in others)]
    metrics = context.part(1, 0.5).map(_metrics, every)
    return Measured(held_out, threshold, warnings, *metrics)


def _resampled_together(data: TrainingData, rows: Ints) -> Ints | None:
    """Groups or blocks of time: whichever are fewer, and so give the wider interval."""
    table, choices = data.sample.table, []
    if table.groups is not None:
        choices.append(table.groups[rows])
    if table.times is not None and len(rows):
        times = table.times[rows]
        blocks = np.searchsorted(np.sort(times), times) * _TIME_BLOCKS // len(rows)
        if len(np.unique(blocks)) >= _TIME_BLOCKS / 2:
            choices.append(blocks)
    return min(choices, key=lambda units: len(np.unique(units)), default=None)


def _metrics(scored: Scored, context: Context) -> Metrics:
    return estimates_of(bootstrap_metrics(scored, context.seed))
