"""A job's fits: the model with its validation, and a second one if ties were found."""

import time
from dataclasses import dataclass, replace

import numpy as np

from app.errors import Notice
from app.ml.context import Context
from app.ml.data.source import DataSource
from app.ml.data.splits import Split
from app.ml.loading import TrainingData
from app.ml.recipe.resolving import Recipe
from app.ml.search.auto.search import find_best
from app.ml.search.result import FitResult
from app.ml.search.tune.search import find_parameters
from app.ml.structure.inference import Structure, View
from app.ml.training.in_memory import fit_in_memory
from app.ml.training.out_of_core import fit_out_of_core, score_out_of_core
from app.ml.validation.methods import require_scores, splits_for
from app.ml.validation.out_of_fold import OutOfFold, out_of_fold
from app.spec.search import AutoSpec, Search, TuneSpec

_HARMLESS_SPEED_UP, _NOTABLE_SPEED_UP = 1.5, 10
_HURRIED = Notice(
    code="hurried_validation",
    message="The time budget left little for scoring later rows or new groups, so "
    "'metrics' come from weaker fits and may be too cautious. Raise 'time_budget_s'.",
)


@dataclass(frozen=True)
class Fits:
    recipe: Recipe
    source: DataSource
    structure: Structure
    started: float  # when the job's time budget began, by `time.perf_counter`

    def run(self, context: Context) -> tuple[FitResult, OutOfFold | None]:
        """The model with its cautious outputs, and any shuffled ones beside them."""
        structure = self.structure
        other = structure.cautious or structure.shuffled
        if other is None:
            return self._fit(0, context), None
        if other.validation.method == "none":
            result = self._fit(0, context)
            return replace(result, validation=structure.reported.validation), None
        if other is structure.shuffled and isinstance(self.recipe.spec, Search):
            # A figure on the side should take little of the budget.
            holdout = other.validation.model_copy(update={"method": "holdout"})
            other = replace(other, validation=holdout)
        splits = splits_for(other.sample, other.validation, context.part(200).rng())
        # With the very seed that the fit would have if nothing had been inferred.
        result = self._fit(len(splits), context.part(0, 0.7).at(context.seed))
        if structure.cautious and result.refit_speed_up > _HARMLESS_SPEED_UP:
            if structure.views_agree:
                # Hurried fits would show a gap that is not there.
                found = {"inferred": other.validation.inferred}
                used = result.validation.model_copy(update=found)
                return replace(result, validation=used), result.out_of_fold
            if result.refit_speed_up > _NOTABLE_SPEED_UP:
                result = replace(result, warnings=[*result.warnings, _HURRIED])
        scored = self._score(result, other, splits, context.part(201, 0.3))
        if structure.cautious is None:
            return result, scored
        cautious = require_scores(scored, other.validation)
        reported = replace(result, out_of_fold=cautious, validation=other.validation)
        return reported, result.out_of_fold

    def _fit(self, later_fits: int, context: Context) -> FitResult:
        recipe, view = self.recipe, self.structure.fitted
        spec, sample, validation = recipe.spec, view.sample, view.validation
        if isinstance(spec, Search):
            context.begin("searching")
            spent = time.perf_counter() - self.started
            seconds = (spec.time_budget_s or np.inf) - spent
        if isinstance(spec, AutoSpec):
            asked = recipe.options.validation
            fixed = asked is not None and asked.implied_method == "kfold"
            return find_best(
                sample,
                validation,
                seconds,
                context,
                fixed_folds=fixed,
                group_is_feature=validation.group in recipe.features,
                later_fits=later_fits,
                reserve=not self.structure.views_agree,
            )
        if isinstance(spec, TuneSpec):
            return find_parameters(
                spec, recipe.shape, sample, validation, seconds, context, later_fits
            )
        if recipe.rows_in_memory is None:
            fitted = fit_in_memory(spec, sample, validation, context)
        else:
            fitted = fit_out_of_core(*self._streamed(view), context)
        return FitResult(spec, fitted, validation)

    def _score(
        self, result: FitResult, view: View, splits: list[Split], context: Context
    ) -> OutOfFold:
        """Fit the model's spec again, as it was fitted, on another view's splits."""
        plan, sample = result.out_of_fold.plan, self.structure.fitted.sample
        if not splits:
            return OutOfFold(plan, sample.rows[:0], result.out_of_fold.outputs[:0])
        if self.recipe.rows_in_memory is not None:
            scored = score_out_of_core(*self._streamed(view), splits, context)
            return OutOfFold.of(plan, scored)
        return out_of_fold(
            result.refit, result.spec, sample, splits, context, staged=True, plan=plan
        )

    def _streamed(self, view: View) -> tuple[Recipe, DataSource, TrainingData]:
        recipe = self.recipe.model_copy(update={"validation": view.validation})
        return recipe, self.source, self.structure.data_in(view)
