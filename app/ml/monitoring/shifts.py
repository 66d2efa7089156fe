"""Warnings of large changes between a model's training rows and a new table."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import InvalidInputError, Notice
from app.ml.arrays import Floats, Ints
from app.ml.kernels.tree_layout import FIRST_LEVEL_CODE, MISSING_CODE
from app.ml.monitoring.bins import level_bins, sample_bins, training_counts
from app.ml.monitoring.drift import drifts_with_excess
from app.ml.monitoring.drift_schema import ColumnDrift
from app.ml.monitoring.stability import NOTABLE_PSI, beyond_chance, compare
from app.ml.monitoring.turnover import counts_on, levels_turn_over
from app.ml.plan.model import Model
from app.ml.recipe.resolving import Recipe
from app.spec.values import Label, label_text
from app.tabular.columns import Column
from app.tabular.fields import Field
from app.tabular.rows.levels import UNSEEN
from app.tabular.rows.reader import RowReader
from app.tabular.stored import StoredTable

_SAMPLED_ROWS = (500, 10_000)
_SAMPLED_CELLS = 1_000_000
_MOST_WARNINGS = 20
# A normal column reaches these by moving 0.7 and 0.5 standard deviations.
_LARGE_PSI = 0.5
_LARGE_TARGET_PSI = 0.25
_LARGE_FACTOR = 5
_MANY_MORE_GAPS = 0.1
_HELD = {
    "integer": "numbers",
    "number": "numbers",
    "category": "text",
    "text": "text",
    "boolean": "booleans",
    "datetime": "dates",
}


def find_shifts(model: Model, recipe: Recipe, table: StoredTable) -> list[Notice]:
    """For the columns that both use: the target's first, then the largest."""
    if model.diagnostics is None:
        return []
    columns = {column.name: column for column in table.columns}
    features, target = set(recipe.features), model.diagnostics.target
    fields = [field for field in model.fields if field.name in features]
    same_task = (model.classes is None) == (recipe.classes is None)
    if target.name == recipe.target and same_task:
        levels = tuple(map(label_text, model.classes or ()))
        fields.insert(0, target.model_copy(update={"categories": levels}))
    notices, names = [], []
    for field in fields:
        if _is_retyped(field, columns[field.name]):
            notices.append(_type_notice(field, columns[field.name]))
        else:
            names.append(field.name)
    shifts = _shifts(model, recipe, table, names)
    if shifts and len(shifts) < len(names):
        # A few row groups of a sorted file mislead. Of fewer columns, more are read.
        shifts = _shifts(model, recipe, table, [str(each.column) for each in shifts])
    notices += shifts
    notices.sort(key=lambda notice: notice.column != recipe.target)
    if (more := len(notices) - _MOST_WARNINGS) > 0:
        message = f"{more:,} more of the features have changed greatly."
        notices[_MOST_WARNINGS:] = [Notice(code="feature_shift", message=message)]
    return notices


def _is_retyped(field: Field, column: Column) -> bool:
    if not column.distinct or (field.type == "category" and not field.categories):
        return False  # An empty column's type is arbitrary.
    return _HELD[field.type] != _HELD[column.type]


def _type_notice(field: Field, column: Column) -> Notice:
    message = (
        f"Column '{field.name}' held {_HELD[field.type]} when the earlier model was "
        f"trained, and now holds {_HELD[column.type]}. To read it as before, upload "
        "the file with 'like' or 'types'."
    )
    return Notice(code="type_changed", message=message, column=field.name)


def _shifts(
    model: Model, recipe: Recipe, table: StoredTable, names: Sequence[str]
) -> list[Notice]:
    rows = _sample(recipe, table, names, len(model.fields))
    if not names or not len(rows):
        return []
    assert model.diagnostics is not None
    counts, before = training_counts(model), model.diagnostics.rows.values
    values = np.full((len(rows), len(model.fields)), np.nan)
    wanted, places = set(names) - {recipe.target}, {}
    texts: dict[float, str] = {}
    for j, field in enumerate(model.fields):
        if field.name not in wanted:
            continue
        reader = RowReader([field.as_stored()])
        with suppress(InvalidInputError):
            read = reader.from_arrow(rows.select([field.name]))
            values[:, j], places[field.name] = read.values[:, 0], j
            texts |= read.texts
    notices = []
    if recipe.target in names and (
        change := _target_change(model, rows[recipe.target])
    ):
        notices.append(_notice("target_shift", "The target", recipe.target, change))
    roles = (recipe.validation.time, recipe.validation.group)
    for each, excess in drifts_with_excess(model, values, texts):
        if (place := places.get(each.column)) is None:
            continue
        field = model.fields[place]
        feature = _Feature(field, counts[place], before[:, place], values[:, place])
        change = feature.more_gaps(len(counts))
        if not change and field.type != "datetime" and field.name not in roles:
            change = feature.other_values(each, excess, len(counts))
        if change:
            notices.append(_notice("feature_shift", "Column", field.name, change))
    return notices


def _sample(
    recipe: Recipe, table: StoredTable, names: Sequence[str], width: int
) -> pa.Table:
    """Only rows that training would use, since the model's own sample has no others."""
    needed = [*names, recipe.target, *filter(None, [recipe.weight])]
    count = int(np.clip(_SAMPLED_CELLS // width, *_SAMPLED_ROWS))
    rows = table.sample(list(dict.fromkeys(needed)), count)
    rows = rows.filter(pc.is_valid(rows[recipe.target]))
    if recipe.weight is None:
        return rows
    return rows.filter(pc.greater(rows[recipe.weight], 0))


def _notice(code: str, subject: str, name: str, change: str) -> Notice:
    message = (
        f"{subject} '{name}' has changed since the earlier model was trained: {change}."
    )
    return Notice(code=code, message=message, column=name)


@dataclass(frozen=True)
class _Feature:
    """One feature then and now. Its methods describe a large change, if it has one."""

    field: Field
    counts: Ints  # of each tree code in training
    before: Floats  # a smaller sample than `counts` has
    after: Floats

    def more_gaps(self, columns: int) -> str | None:
        gaps = np.array([self.counts[MISSING_CODE], np.isnan(self.after).sum()], float)
        rows = np.array([self.counts.sum(), len(self.after)])
        then, now = gaps / rows
        if now - then < _MANY_MORE_GAPS:
            return None
        old, new = np.column_stack([gaps, rows - gaps])[:, None]
        p_value = compare(old, new, np.array([False])).p_value[0]
        return _gaps(then, now) if beyond_chance(p_value, columns) else None

    def other_values(
        self, measured: ColumnDrift, excess: float, columns: int
    ) -> str | None:
        before, after = (v[~np.isnan(v)] for v in (self.before, self.after))
        is_real = beyond_chance(measured.p_value, columns)
        if not (is_real and len(before) and len(after)):
            return None
        name, levels = self.field.name, self.field.categories
        if levels:
            if excess < _LARGE_PSI or levels_turn_over(name, self.counts):
                return None
            change = _of_levels(before, np.maximum(after, UNSEEN), levels)
        elif self.field.type == "text":
            if excess < _LARGE_PSI:
                return None
            change = "its texts have other words or lengths"
        else:
            # Where most values are 0, a change of unit moves few rows.
            is_large = excess >= _LARGE_PSI or (excess > 0 and _rescaled(before, after))
            if not is_large or counts_on(name, before, after):
                return None
            if self.field.type == "boolean":
                change = _of_levels(before, after, (False, True))
            else:
                change = _of_numbers(before, after)
        then, now = measured.training_missing, measured.missing
        return f"{_gaps(then, now)}; {change}" if abs(now - then) > 0.05 else change


def _target_change(model: Model, cells: pa.ChunkedArray) -> str | None:
    assert model.diagnostics is not None
    before, classes = model.diagnostics.rows.targets, model.classes or ()
    if classes:
        places = {label: place for place, label in enumerate(classes)}
        after = np.array([places.get(label, -1) for label in cells.to_pylist()], float)
        # A rare class barely moves the index, even when it becomes far more common.
        minority = 1 - np.bincount(before.astype(np.int64)).max() / len(before)
        large = min(NOTABLE_PSI, minority)
        bins = level_bins(np.bincount(FIRST_LEVEL_CODE + before.astype(np.int64)))
    else:
        after = cells.cast(pa.float64(), safe=False).to_numpy()
        large = 0 if _rescaled(before, after) else _LARGE_TARGET_PSI
        bins = sample_bins(before)
    counts = bins.count(after[:, None]).astype(float)
    _, excess, p_value, _ = compare(bins.trained, counts, ~bins.has_levels)
    if excess[0] < large or not beyond_chance(p_value[0], len(model.fields)):
        return None
    return _of_levels(before, after, classes) if classes else _of_numbers(before, after)


def _rescaled(before: Floats, after: Floats) -> bool:
    if not before.any() or not after.any():
        return False
    then, now = (np.median(np.log(np.abs(v[v != 0]))) for v in (before, after))
    return bool(abs(now - then) > np.log(_LARGE_FACTOR))


def _gaps(then: float, now: float) -> str:
    return f"its share of gaps went from {then:.0%} to {now:.0%}"


def _of_numbers(before: Floats, after: Floats) -> str:
    then, now = (
        "{:.4g} to {:.4g}".format(*np.quantile(values, [0.01, 0.99], method="nearest"))
        for values in (before, after)
    )
    return f"nearly all of its values were from {then}, and are now from {now}"


def _of_levels(before: Floats, after: Floats, levels: Sequence[Label]) -> str:
    """The samples hold places in `levels`, or -1 for any other value."""
    then, now = (
        np.bincount(places.astype(np.int64) + 1, minlength=len(levels) + 1)
        / len(places)
        for places in (before, after)
    )
    moved = np.abs(now - then)
    if now[0] >= moved.max() / 2:
        return f"{now[0]:.0%} of its values are ones that it never had"
    most = int(moved.argmax())
    return (
        f"the share of '{label_text(levels[most - 1])}' went from {then[most]:.1%} "
        f"to {now[most]:.1%}"
    )
