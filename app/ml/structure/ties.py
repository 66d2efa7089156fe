"""What ties a table's rows together, and whether each tie would mislead a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.errors import Notice
from app.ml.arrays import Floats, Ints
from app.ml.context import Context
from app.ml.data.sample import Sample
from app.ml.data.source import DataSource
from app.ml.data.splits import folds
from app.ml.loading import TrainingData, group_numbers
from app.ml.recipe.identifiers import is_person_id
from app.ml.recipe.resolving import Recipe
from app.ml.recipe.summary import Inferred
from app.ml.structure.clock import find_clock
from app.ml.structure.copies import find_copies
from app.ml.structure.dependence import likeness_within, time_matters

# From this likeness on, the target describes the group and not the row.
_SAME_TARGET = 0.95
# A fit splits its rows again, so even the first forward fold's must have a few times.
_FEWEST_TIMES_TO_FIT_BY = 4
_FOLDS = 5
# Classes came in blocks if this share of the rows has one that a side lacks.
_MOST_UNSHARED = 0.1


@dataclass(frozen=True, eq=False)
class Tie:
    inferred: Inferred
    times: Floats | None = None
    groups: Ints | None = None  # for copies, each row's first
    matters: bool = True  # whether it was seen to bear on the target
    misleads_fit: bool = True


def tied(sample: Sample, ties: Sequence[Tie]) -> Sample:
    """The sample with these ties' times and groups. A copy joins its first's group."""
    times = groups = None
    for tie in ties:
        if tie.times is not None:
            times = tie.times
        elif tie.groups is not None:
            groups = tie.groups if groups is None else tie.groups[groups]
    return replace(sample, table=replace(sample.table, times=times, groups=groups))


def find_ties(
    recipe: Recipe, source: DataSource, data: TrainingData, context: Context
) -> tuple[list[Tie], list[Notice]]:
    """Any clock, copies and group, in that order. Each leaves folds to be had."""
    columns, sample = {column.name: column for column in source.columns}, data.sample
    candidates = [columns[name] for name in recipe.possible_clocks]
    name, times = find_clock(candidates, data.roles, source.rows) or (None, None)
    ties, warnings, clock = _copies(recipe, data, name), [], None
    if name is not None:
        clock = Tie(Inferred(kind="time", column=name), times)
        dated = tied(sample, [clock, *ties])
        if _has_classes_in_blocks(dated, context):
            warnings.append(_clock_ignored(name))
        if warnings or not folds(dated, _FOLDS, context.rng()):
            clock = None
        else:
            ties.insert(0, clock := _measured(clock, dated, context))
    if group := _repeated_id(recipe, data, context):
        # Forward folds already hold new ids and known ones, in their true shares.
        is_person = is_person_id(columns[str(group.inferred.column)])
        is_needed = not clock or group.misleads_fit or (is_person and not clock.matters)
        if is_needed and folds(tied(sample, [*ties, group]), _FOLDS, context.rng()):
            ties.append(group)
    return ties, warnings


def _copies(recipe: Recipe, data: TrainingData, clock: str | None) -> list[Tie]:
    """The clock is not compared, since it may only say when a row was exported."""
    compared = [j for j, field in enumerate(data.fields) if field.name != clock]
    # A pilot sample seldom holds both a row and its copy, and nor does a member.
    if recipe.rows_in_memory is not None:
        return []
    table = data.sample.table
    firsts = find_copies(table.batch.values, compared or [0], table.targets)
    if firsts is None:
        return []
    return [Tie(Inferred(kind="duplicates", column=None), groups=firsts)]


def _measured(clock: Tie, dated: Sample, context: Context) -> Tie:
    matters = time_matters(dated, context)
    earlier = np.unique(dated.times[dated.times <= np.median(dated.times)])
    can_fit_by = len(earlier) >= _FEWEST_TIMES_TO_FIT_BY
    return replace(clock, matters=matters, misleads_fit=matters and can_fit_by)


def _has_classes_in_blocks(dated: Sample, context: Context) -> bool:
    """As when cases were collected after controls, which new rows will not be."""
    if not dated.table.classes or not (splits := folds(dated, _FOLDS, context.rng())):
        return False
    labels = dated.labels
    scored = labels[np.concatenate([test for _, test in splits])]
    shared = np.intersect1d(labels[splits[0].train], scored)
    return len(shared) < 2 or bool((~np.isin(labels, shared)).mean() > _MOST_UNSHARED)


def _clock_ignored(column: str) -> Notice:
    message = (
        f"Column '{column}' looks like the rows' clock, but the earlier and the latest "
        "rows do not have the same classes. So the metrics come from shuffled rows, "
        "and are too good if a feature tells when a row was collected."
    )
    return Notice(code="clock_ignored", message=message, column=column)


def _repeated_id(recipe: Recipe, data: TrainingData, context: Context) -> Tie | None:
    """The id whose rows' targets are most alike."""
    best = None
    for name in recipe.possible_groups:
        groups = group_numbers(data.roles[name], gaps_apart=True)
        # One id for most rows, such as a guest's, would be most of a fold.
        if 1 < np.bincount(groups).max() <= len(groups) / 2:
            likeness = likeness_within(groups, data.sample.table, context.rng())
            if best is None or likeness > best[0]:
                best = likeness, name, groups
    if best is None:
        return None
    likeness, name, groups = best
    return Tie(
        Inferred(kind="group", column=name),
        groups=groups,
        matters=likeness.is_beyond_chance,
        misleads_fit=likeness.by_equality >= _SAME_TARGET,
    )
