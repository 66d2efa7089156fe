"""Loading a job's rows, and deciding how to split them if the user has not said.

Metrics honour all that is found. The fit itself, with its searches and early stopping,
honours only what would mislead it. So if time changes nothing, or the same ids may come
back, the model is the one that `infer: false` gives.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from app.errors import Notice
from app.ml.context import Context
from app.ml.data.sample import Sample
from app.ml.data.source import DataSource
from app.ml.loading import TrainingData, load_training_data
from app.ml.recipe.clocks import is_written_date
from app.ml.recipe.options import Validation
from app.ml.recipe.resolving import Recipe
from app.ml.recipe.summary import ValidationUsed
from app.ml.recipe.validation import by_splits
from app.ml.structure.dependence import best_trend
from app.ml.structure.ties import Tie, find_ties, tied
from app.spec.node import Node

# Forward folds score half of a small table, and a 95% interval needs 19 rows.
_FEWEST_ROWS = 40


@dataclass(frozen=True)
class View:
    """The job's rows, with the groups and times that one validation honours."""

    sample: Sample
    validation: ValidationUsed


@dataclass(frozen=True)
class Structure:
    data: TrainingData
    fitted: View  # for the model's own fit
    # If anything was inferred, one of these is set, and `fitted` stands for the other.
    cautious: View | None = None
    shuffled: View | None = None
    warnings: Sequence[Notice] = ()
    views_agree: bool = False  # what only `cautious` honours was seen to change nothing

    @property
    def reported(self) -> View:
        """The view behind `metrics` and intervals."""
        return self.cautious or self.fitted

    def data_in(self, view: View) -> TrainingData:
        return replace(self.data, sample=view.sample)

    @property
    def trend(self) -> str | None:
        """The column in which the model follows a trend, if it does."""
        trend = self.fitted.sample.table.trend
        return None if trend is None else self.data.fields[trend.feature].name


def load_with_structure(
    recipe: Recipe, source: DataSource, context: Context
) -> Structure:
    data = load_training_data(recipe, source, context)
    structure = _infer(recipe, source, data, context.part(2))
    fitted = _with_trend(structure.fitted, recipe, source, context.part(3))
    return replace(structure, fitted=fitted)


def _infer(
    recipe: Recipe, source: DataSource, data: TrainingData, context: Context
) -> Structure:
    as_given = View(data.sample, recipe.validation)
    if not recipe.validation.infer or len(data.sample) < _FEWEST_ROWS:
        return Structure(data, as_given)
    ties, warnings = find_ties(recipe, source, data, context)
    asked = recipe.options.validation or Validation()
    if ties and asked.method == "oob":
        warnings.append(_ignored_by_out_of_bag(ties))
    if not ties or asked.method == "oob":
        return Structure(data, as_given, warnings=warnings)

    def view(honoured: list[Tie], spec: Node | None = None) -> View:
        inferred = [tie.inferred for tie in honoured]
        validation = by_splits(asked, inferred, spec, recipe.shape.rows)
        return View(tied(data.sample, honoured), validation)

    misleading = [tie for tie in ties if tie.misleads_fit]
    fitted = view(misleading, recipe.spec) if misleading else as_given
    if len(misleading) == len(ties):
        return Structure(data, fitted, shuffled=view([]), warnings=warnings)
    is_idle = all(tie.misleads_fit or not tie.matters for tie in ties)
    return Structure(data, fitted, view(ties), warnings=warnings, views_agree=is_idle)


def _with_trend(
    view: View, recipe: Recipe, source: DataSource, context: Context
) -> View:
    """The view, with a trend for every fit to remove if there is one that helps."""
    clock, sample = view.validation.time, view.sample
    if recipe.classes or recipe.rows_in_memory or recipe.options.trend is False:
        return view
    if clock not in recipe.features:
        return view
    feature = recipe.features.index(clock)
    column = next(column for column in source.columns if column.name == clock)
    if sample.is_categorical[feature] or is_written_date(column):
        return view
    if feature in recipe.monotone:  # A line could go against it.
        return view
    trend = best_trend(sample, feature, context)
    return replace(
        view, sample=replace(sample, table=replace(sample.table, trend=trend))
    )


def _ignored_by_out_of_bag(ties: Sequence[Tie]) -> Notice:
    columns = [tie.inferred.column for tie in ties]
    names = " and ".join(f"'{column}'" if column else "copies" for column in columns)
    message = (
        f"The rows are tied together by {names}, which 'oob' cannot honour, so the "
        "metrics may be too good. Leave out 'validation.method'."
    )
    return Notice(code="dependent_rows", message=message, column=columns[0])
