"""Loading a job's rows, and deciding how to split them if the user has not said.

Metrics honour all that is found. The fit itself, with its searches and early stopping,
honours only what would mislead it. So if time changes nothing, or the same ids may come
back, the model is the one that `infer: false` gives.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.errors import Notice
from app.ml.arrays import Ints
from app.ml.context import Context
from app.ml.data.sample import Sample
from app.ml.data.source import DataSource
from app.ml.loading import TrainingData, group_numbers, load_training_data, time_ranks
from app.ml.recipe.identifiers import is_person_id
from app.ml.recipe.options import Validation
from app.ml.recipe.resolving import Recipe
from app.ml.recipe.summary import Inferred, ValidationUsed
from app.ml.recipe.validation import by_splits
from app.ml.structure.clock import find_clock
from app.ml.structure.copies import find_copies
from app.ml.structure.dependence import best_trend, likeness_within, time_matters
from app.ml.validation.splits import folds
from app.tabular.columns import Column

_FEWEST_ROWS = 30
# From this likeness on, the target describes the group and not the row.
_SAME_TARGET = 0.95
# A fit splits its rows again, so even the first forward fold's must have a few times.
_FEWEST_TIMES_TO_FIT_BY = 4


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

    @property
    def reported(self) -> View:
        """The view behind `metrics` and intervals."""
        return self.cautious or self.fitted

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
    return replace(
        structure, fitted=_with_trend(structure.fitted, recipe, context.part(3))
    )


def _infer(
    recipe: Recipe, source: DataSource, data: TrainingData, context: Context
) -> Structure:
    as_given = View(data.sample, recipe.validation)
    if not recipe.validation.infer or len(data.sample) < _FEWEST_ROWS:
        return Structure(data, as_given)
    finder = _Finder(recipe, source, data, context)
    found, misleading = finder.find()
    if not found:
        return Structure(data, as_given)
    if finder.asked.method == "oob":
        return Structure(data, as_given, warnings=[_ignored_by_out_of_bag(found)])
    if misleading == found:
        fitted = finder.view(found, is_fitted=True)
        return Structure(data, fitted, shuffled=finder.view([]))
    fitted = finder.view(misleading, is_fitted=True) if misleading else as_given
    return Structure(data, fitted, cautious=finder.view(found))


def _with_trend(view: View, recipe: Recipe, context: Context) -> View:
    """The view, with a trend for every fit to remove if there is one that helps."""
    clock, sample = view.validation.time, view.sample
    if recipe.classes or recipe.rows_in_memory or recipe.options.trend is False:
        return view
    if clock not in recipe.features or clock in recipe.codes:
        return view
    trend = best_trend(sample, recipe.features.index(clock), context)
    return replace(
        view, sample=replace(sample, table=replace(sample.table, trend=trend))
    )


class _Finder:
    def __init__(
        self, recipe: Recipe, source: DataSource, data: TrainingData, context: Context
    ) -> None:
        self.asked = recipe.options.validation or Validation()
        self._recipe, self._data, self._context = recipe, data, context
        self._rows = source.rows
        self._columns = {column.name: column for column in source.columns}
        self._originals: Ints | None = None
        # A pilot sample seldom holds both a row and its copy, and nor does a member.
        if recipe.rows_in_memory is None:
            table = data.sample.table
            values = table.batch.values[:, : len(data.fields)]
            self._originals = find_copies(values, table.targets)

    def find(self) -> tuple[list[Inferred], list[Inferred]]:
        """All that ties the rows together, and the part that would mislead a fit."""
        copies = [Inferred(kind="duplicates", column=None)]
        found = copies if self._originals is not None else []
        misleading = list(found)
        if clock := self._clock(found):
            found = [clock, *found]
            sample = self.view(found).sample
            if matters := time_matters(sample, self._context):
                earlier = sample.times[sample.times <= np.median(sample.times)]
                if len(np.unique(earlier)) >= _FEWEST_TIMES_TO_FIT_BY:
                    misleading.insert(0, clock)
        if repeated := self._repeated_id():
            column, has_one_target = repeated
            # Forward folds already hold new ids and known ones, in their true shares.
            is_needed = not clock or (is_person_id(column) and not matters)
            group = Inferred(kind="group", column=column.name)
            if (is_needed or has_one_target) and self._can_split([*found, group]):
                found.append(group)
                misleading += [group] * has_one_target
        return found, misleading

    def view(self, inferred: Sequence[Inferred], *, is_fitted: bool = False) -> View:
        recipe, sample, roles = self._recipe, self._data.sample, self._data.roles
        spec = recipe.spec if is_fitted else None
        validation = by_splits(self.asked, inferred, spec, recipe.shape.rows)
        groups = self._originals if inferred else None
        if validation.group is not None:
            ids = group_numbers(roles[validation.group], gaps_apart=True)
            groups = ids if groups is None else ids[groups]
        times = None if validation.time is None else time_ranks(roles[validation.time])
        table = replace(sample.table, groups=groups, times=times)
        return View(replace(sample, table=table), validation)

    def _clock(self, found: list[Inferred]) -> Inferred | None:
        names = self._recipe.possible_clocks
        times = {name: time_ranks(self._data.roles[name]) for name in names}
        name = find_clock([self._columns[n] for n in names], times, self._rows)
        clock = Inferred(kind="time", column=name)
        return clock if name and self._can_split([clock, *found]) else None

    def _repeated_id(self) -> tuple[Column, bool] | None:
        """The id whose rows' targets are most alike, and whether they are equal."""
        table, likeness = self._data.sample.table, {}
        for name in self._recipe.possible_groups:
            groups = group_numbers(self._data.roles[name], gaps_apart=True)
            # One id for most rows, such as a guest's, would be most of a fold.
            if 1 < np.bincount(groups).max() <= len(groups) / 2:
                likeness[name] = likeness_within(groups, table, self._context.rng())
        if not likeness:
            return None
        name = max(likeness, key=lambda name: likeness[name][0])
        return self._columns[name], bool(likeness[name][1] >= _SAME_TARGET)

    def _can_split(self, inferred: Sequence[Inferred]) -> bool:
        """Whether there are folds to be had, since a guess must not fail a job."""
        sample = self.view(inferred).sample
        return bool(folds(sample, 3, self._context.rng()))


def _ignored_by_out_of_bag(found: Sequence[Inferred]) -> Notice:
    ties = " and ".join(f"'{f.column}'" if f.column else "copies" for f in found)
    message = (
        f"The rows are tied together by {ties}, which 'oob' cannot honour, so the "
        "metrics may be too good. Leave out 'validation.method'."
    )
    return Notice(code="dependent_rows", message=message, column=found[0].column)
