"""Permutation importance: how much worse a model scores with one column shuffled."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from app.errors import InvalidInputError
from app.ml.arrays import Floats, Floats2D, Ints
from app.ml.context import Context
from app.ml.data.sample import Sample
from app.ml.data.splits import at_most, folds, holdout
from app.ml.fitting import fit
from app.ml.inspection.labelled_rows import LabelledRows
from app.ml.inspection.requests import PermutationImportanceRequest
from app.ml.inspection.results import ColumnImportance, PermutationImportanceResult
from app.ml.loading import TrainingData
from app.ml.metrics.base import Metric
from app.ml.metrics.scored import Scored
from app.ml.plan.model import Model
from app.ml.plan.node import Plan
from app.ml.scaling import standard_deviation
from app.spec.node import Node

# Above this, one holdout has rows enough.
_MOST_ROWS_FOR_FOLDS = 10_000
_FOLDS = 5

# Each model scores the next so many rows.
Scorers = Sequence[tuple[Model, int]]


def on_new_rows(
    model: Model,
    rows: LabelledRows,
    metric: Metric,
    request: PermutationImportanceRequest,
    context: Context,
) -> PermutationImportanceResult:
    rows = rows.scorable()
    if not len(rows.targets):
        raise _undefined(metric)
    scorers = [(model, len(rows.targets))]
    return _measure(scorers, rows, metric, request.n_repeats, context, refitted=False)


def by_refitting(
    model: Model,
    spec: Node,
    data: TrainingData,
    metric: Metric,
    request: PermutationImportanceRequest,
    context: Context,
) -> PermutationImportanceResult:
    """For the training rows, on which even noise that was learnt by heart matters."""
    sample, rng = data.sample, context.rng()
    if len(sample) <= _MOST_ROWS_FOR_FOLDS:
        splits = folds(sample, _FOLDS, rng)
    else:
        splits = list(filter(None, [holdout(sample, 1 / _FOLDS, rng)]))
    if not splits:
        detail = "No rows can be held out. Name another dataset in 'dataset_id'."
        raise InvalidInputError("too_few_rows", detail)
    context.begin("fitting")
    fitted = [split.train for split in splits]
    plans = context.part(0, 0.5).distribute(partial(_fit, spec, sample), fitted)
    tests = [at_most(request.max_rows // len(splits), s.test, rng) for s in splits]
    refitted = replace(
        model,
        fields=data.fields,
        pipeline=data.pipeline,
        vocabularies=data.vocabularies,
    )
    scorers = [
        (replace(refitted, plan=plan), len(test))
        for plan, test in zip(plans, tests, strict=True)
    ]
    table, held = sample.table, np.concatenate(tests)
    values = table.batch.take(held).values[:, : len(model.fields)]
    rows = LabelledRows(
        values, table.targets[held], data.row_weights[held], None, [], data.texts
    )
    rest = context.part(1, 0.5)
    return _measure(scorers, rows, metric, request.n_repeats, rest, refitted=True)


def _fit(spec: Node, sample: Sample, positions: Ints, context: Context) -> Plan:
    return fit(spec, sample.at(positions), context)


def _measure(
    scorers: Scorers,
    rows: LabelledRows,
    metric: Metric,
    repeats: int,
    context: Context,
    *,
    refitted: bool,
) -> PermutationImportanceResult:
    model = scorers[0][0]
    starts = np.cumsum([count for _, count in scorers])[:-1]

    def scored(values: Floats2D) -> Scored:
        parts = zip(scorers, np.split(values, starts), strict=True)
        outputs = [scorer.predict(part, rows.texts) for (scorer, _), part in parts]
        return rows.scored(model, np.concatenate(outputs))

    def rises(column: int, context: Context) -> Floats:
        rng, values, losses = context.rng(), rows.values.copy(), []
        for _ in range(repeats):
            rng.shuffle(values[:, column])
            losses.append(metric.loss(scored(values)))
            context.advance(1 / repeats)
        return np.subtract(losses, baseline, dtype=np.float64)

    context.begin("shuffling")
    intact = scored(np.ascontiguousarray(rows.values))
    if not np.isfinite(baseline := metric.loss(intact)):
        raise _undefined(metric)
    by_column = context.map(rises, range(len(model.features)))
    importances = [
        ColumnImportance(
            column=field.name, importance=rise.mean(), std=standard_deviation(rise)
        )
        for field, rise in zip(model.features, by_column, strict=True)
    ]
    return PermutationImportanceResult(
        kind="permutation_importance",
        metric=metric.name,
        baseline=metric.score(intact),
        rows=len(rows.targets),
        refitted=refitted,
        importances=sorted(importances, key=lambda column: -column.importance),
        warnings=rows.warnings,
    )


def _undefined(metric: Metric) -> InvalidInputError:
    return InvalidInputError(
        "undefined_metric",
        f"'{metric.name}' is undefined on these rows: their targets are missing or all "
        "alike. Use another dataset or 'metric'.",
    )
