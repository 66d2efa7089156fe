"""One whole training job: a recipe and a table in, a model and its summary out."""

import time
from dataclasses import dataclass
from functools import partial

import numpy as np

from app.errors import Notice
from app.ml.context import Context
from app.ml.data.source import DataSource
from app.ml.metrics.scored import Scored
from app.ml.plan.model import Model
from app.ml.recipe.options import TrainingOptions
from app.ml.recipe.resolving import Recipe
from app.ml.recipe.summary import Summary
from app.ml.structure.inference import load_with_structure
from app.ml.training.diagnostics import collect_diagnostics
from app.ml.training.fits import Fits
from app.ml.training.measuring import measure
from app.ml.validation.leakage import find_target_leaks


@dataclass(frozen=True)
class Trained:
    model: Model
    summary: Summary


def train(recipe: Recipe, source: DataSource, context: Context) -> Trained:
    started = time.perf_counter()
    context = context.seeded(recipe.seed)
    context.begin("reading")
    structure = context.part(0, 0.05).replicate(
        partial(load_with_structure, recipe, source)
    )
    data = structure.data_in(structure.reported)
    features, objective = data.fields[: len(recipe.features)], recipe.objective
    leaks = find_target_leaks(data.sample.table, features, context.rng())
    context.begin("fitting")
    fits = Fits(recipe, source, structure, started)
    result, shuffled = fits.run(context.part(1, 0.9))
    out_of_fold = result.out_of_fold.within(recipe.limits)
    context.begin("measuring")
    measured = measure(recipe, data, out_of_fold, shuffled, context.part(2, 0.05))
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
        recipe.limits,
        data.vocabularies,
        objective.tweedie_power,
        objective.quantiles,
        recipe.exposure is not None,
    )
    summary = Summary(
        target=recipe.target,
        task=recipe.task,
        classes=recipe.classes,
        positive_class=recipe.positive_class,
        threshold=measured.threshold,
        objective=recipe.options.objective,
        tweedie_power=objective.tweedie_power if objective.name == "tweedie" else None,
        quantiles=list(objective.quantiles) or None,
        exposure=recipe.exposure,
        bounds=recipe.bounds,
        trend=structure.trend,
        features=recipe.features,
        codes=recipe.codes,
        spec=result.spec,
        seed=recipe.seed,
        validation=result.validation.model_copy(
            update={"rows": len(out_of_fold.positions)}
        ),
        metrics=measured.metrics,
        shuffled_metrics=measured.shuffled_metrics,
        train_metrics=measured.train_metrics,
        warnings=[
            *recipe.warnings,
            *structure.warnings,
            *leaks,
            *result.warnings,
            *measured.warnings,
            *unscored,
        ],
        fit_seconds=time.perf_counter() - started,
        options=_options_to_retrain(recipe),
    )
    context.finish()
    return Trained(model, summary)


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


def _options_to_retrain(recipe: Recipe) -> TrainingOptions:
    """What was inferred is pinned, so that next month's data cannot change it.

    A search stays a search, with its budget and space: other rows need other members.
    """
    pinned = ("task", "features", "positive_class", "seed", "spec")
    update = {name: getattr(recipe, name) for name in pinned}
    return recipe.options.model_copy(update=update)
