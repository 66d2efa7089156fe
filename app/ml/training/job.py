"""One whole training job: a recipe and a table in, a model and its summary out."""

import time
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from app.errors import Notice
from app.ml.arrays import Floats2D, Ints
from app.ml.context import Context
from app.ml.data.source import DataSource
from app.ml.loading import TrainingData, load_training_data
from app.ml.metrics.estimates import Metrics, bootstrap_metrics, estimates_of
from app.ml.metrics.registry import THRESHOLD_METRICS
from app.ml.metrics.scored import Scored
from app.ml.plan.model import Model
from app.ml.recipe.options import TrainingOptions
from app.ml.recipe.resolving import Recipe
from app.ml.recipe.summary import Summary
from app.ml.search.auto.search import find_best
from app.ml.search.result import FitResult
from app.ml.search.tune.search import find_parameters
from app.ml.training.diagnostics import collect_diagnostics
from app.ml.training.in_memory import fit_in_memory
from app.ml.training.out_of_core import fit_out_of_core
from app.ml.validation.calibration import cross_fitted_thresholds, tune_threshold
from app.ml.validation.leakage import find_target_leaks
from app.ml.validation.out_of_fold import OutOfFold, predict
from app.ml.validation.splits import at_most
from app.spec.search import AutoSpec, TuneSpec

_TRAINING_SCORES_ROWS = (2_000, 10_000)
_TRAINING_SCORES_MICROSECONDS = 100_000


@dataclass(frozen=True)
class Trained:
    model: Model
    summary: Summary


@dataclass(frozen=True)
class _Measured:
    held_out: Scored
    threshold: float | None
    metrics: Metrics | None = None
    train_metrics: Metrics | None = None


def train(recipe: Recipe, source: DataSource, context: Context) -> Trained:
    started = time.perf_counter()
    context = context.seeded(recipe.seed)
    context.begin("reading")
    data = context.part(0, 0.05).replicate(partial(load_training_data, recipe, source))
    leaks = find_target_leaks(data.sample.table, data.fields, context.rng())
    context.begin("fitting")
    spent = time.perf_counter() - started
    result = _fit(recipe, source, data, spent, context.part(1, 0.9))
    out_of_fold = result.out_of_fold
    context.begin("measuring")
    measured = _measure(recipe, data, out_of_fold, context.part(2, 0.05))
    diagnostics = collect_diagnostics(
        data,
        out_of_fold,
        measured.held_out,
        context.part(3),
        spec=result.spec,
        search=result.record,
        target=next(c for c in source.columns if c.name == recipe.target),
        threshold=measured.threshold,
        classes=recipe.classes,
    )
    unscored = _unscored_classes(recipe, measured.held_out)
    classes = None if recipe.classes is None else tuple(recipe.classes)
    model = Model(
        data.fields,
        data.pipeline,
        out_of_fold.plan,
        classes,
        recipe.positive_class,
        measured.threshold,
        diagnostics,
    )
    summary = Summary(
        target=recipe.target,
        task=recipe.task,
        classes=recipe.classes,
        positive_class=recipe.positive_class,
        threshold=measured.threshold,
        features=recipe.features,
        spec=result.spec,
        seed=recipe.seed,
        validation=result.validation.model_copy(
            update={"rows": len(out_of_fold.positions)}
        ),
        metrics=measured.metrics,
        train_metrics=measured.train_metrics,
        warnings=[*recipe.warnings, *leaks, *result.warnings, *unscored],
        fit_seconds=time.perf_counter() - started,
        options=_options_to_retrain(recipe),
    )
    context.finish()
    return Trained(model, summary)


def _fit(
    recipe: Recipe,
    source: DataSource,
    data: TrainingData,
    spent: float,
    context: Context,
) -> FitResult:
    spec, validation, sample = recipe.spec, recipe.validation, data.sample
    if isinstance(spec, AutoSpec):
        context.begin("searching")
        asked, seconds = recipe.options.validation, spec.time_budget_s - spent
        fixed = asked is not None and asked.implied_method == "kfold"
        return find_best(sample, validation, seconds, context, fixed_folds=fixed)
    if isinstance(spec, TuneSpec):
        context.begin("searching")
        seconds = (spec.time_budget_s or np.inf) - spent
        return find_parameters(spec, recipe.shape, sample, validation, seconds, context)
    if recipe.rows_in_memory is not None:
        return FitResult(
            spec, fit_out_of_core(recipe, source, data, context), validation
        )
    return FitResult(spec, fit_in_memory(spec, sample, validation, context), validation)


def _measure(
    recipe: Recipe, data: TrainingData, out_of_fold: OutOfFold, context: Context
) -> _Measured:
    held_out = _scored(data, out_of_fold.positions, out_of_fold.outputs)
    if isinstance(recipe.threshold, str):
        metric = THRESHOLD_METRICS[recipe.threshold]
        threshold: float | None = tune_threshold(metric, held_out)
        by_row = cross_fitted_thresholds(metric, held_out, context.rng())
        held_out = replace(held_out, threshold=by_row)
    else:
        threshold = recipe.threshold
        held_out = replace(held_out, threshold=threshold)
    if recipe.validation.method == "none":
        return _Measured(held_out, threshold)
    sample = data.sample
    affordable = _TRAINING_SCORES_MICROSECONDS / (out_of_fold.plan.cost + 1)
    count = int(np.clip(affordable, *_TRAINING_SCORES_ROWS))
    rows = at_most(count, sample.rows, context.rng())
    outputs = predict(
        out_of_fold.plan, sample.table.batch.take(rows), context.part(0, 0.5)
    )
    fitted = replace(_scored(data, rows, outputs), threshold=threshold)
    metrics = context.part(1, 0.5).map(_metrics, [held_out, fitted])
    return _Measured(held_out, threshold, *metrics)


def _unscored_classes(recipe: Recipe, held_out: Scored) -> list[Notice]:
    if not recipe.classes or not len(held_out.targets):
        return []
    absent = np.setdiff1d(np.arange(len(recipe.classes)), held_out.targets)
    if not len(absent):
        return []
    names = ", ".join(f"'{recipe.classes[place]}'" for place in absent[:20])
    message = (
        f"No row of these classes was held out, so the metrics omit them: {names}."
    )
    return [Notice(code="unscored_class", message=message, column=recipe.target)]


def _scored(data: TrainingData, rows: Ints, outputs: Floats2D) -> Scored:
    table = data.sample.table
    return Scored(
        table.targets[rows],
        np.ascontiguousarray(outputs),
        data.row_weights[rows],
        table.positive,
        groups=None if table.groups is None else table.groups[rows],
    )


def _metrics(scored: Scored, context: Context) -> Metrics:
    return estimates_of(bootstrap_metrics(scored, context.seed))


def _options_to_retrain(recipe: Recipe) -> TrainingOptions:
    """What was inferred is pinned, so that next month's data cannot change it.

    A search stays a search, with its budget and space: other rows need other members.
    """
    pinned = ("task", "features", "positive_class", "seed", "spec")
    update = {name: getattr(recipe, name) for name in pinned}
    return recipe.options.model_copy(update=update)
