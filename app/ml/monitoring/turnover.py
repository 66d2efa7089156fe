"""Columns whose values are expected to be new in every table: ids and counters."""

import re

import numpy as np

from app.ml.arrays import Bools, Floats, Floats2D, Ints
from app.ml.kernels.tree_layout import MISSING_CODE
from app.ml.plan.model import Model
from app.tabular.fields import Field
from app.tabular.parsing.text import words_of
from app.tabular.rows.levels import UNSEEN

_IDENTIFIER = re.compile(r"id|uid|uuid|guid|key|pk|serial|batch|session")
_CALENDAR = re.compile(r"year|quarter|month|week|weekday|day|period|season|date")
_COUNTER = re.compile(r"t|time(stamp)?|ts|epoch|step|index|idx|seq|no|nr|num(ber)?|row")
_TIME_OF_DAY = re.compile(r"hour|hr|minute")
_RARE_SHARE = 0.01
_DAYS_IN_YEAR = 366
_FEWEST_COUNTED = 10
_UNIX_TIMES_FROM = 1e9
# How far past its old range a counter may resume, in lengths of that range.
_LONGEST_PAUSE = 20
_MOST_UNEVEN = 0.15
_NEARLY_ALL = 0.9


def levels_turn_over(name: str, counts: Ints) -> bool:
    """Whether a category, with these counts of its codes, holds ids or periods."""
    levels = np.delete(counts, MISSING_CODE)
    rare = levels[levels < max(_RARE_SHARE * levels.sum(), 2)]
    mostly_rare = bool(2 * rare.sum() > levels.sum())
    return mostly_rare or _is_named(name, _IDENTIFIER, _CALENDAR)


def turning_over(model: Model) -> Bools:
    """Which columns are dates, periods, counters or ids, going by training alone."""
    assert model.diagnostics is not None
    columns = model.diagnostics.rows.values.T
    return np.array([*map(_turns_over, model.fields, columns, strict=True)])


def gone_on(model: Model, turns_over: Bools) -> Floats2D | None:
    """Training's sample as it would be much later; None if it would be the same."""
    assert model.diagnostics is not None
    if not turns_over.any():
        return None
    known, values = (
        model.diagnostics.distributions,
        model.diagnostics.rows.values.copy(),
    )
    for j in np.flatnonzero(turns_over):
        if model.fields[j].is_categorical:
            values[:, j] = UNSEEN
        else:
            values[:, j] += _LONGEST_PAUSE * (known.highs[j] - known.lows[j])
    return values


def _turns_over(field: Field, sample: Floats) -> bool:
    """`sample` is in its file's order."""
    name, sample = field.name, sample[~np.isnan(sample)]
    if field.reads_words or field.type == "boolean" or not len(sample):
        return False
    if field.type == "datetime" or _is_named(name, _IDENTIFIER):
        return True
    if _is_named(name, _CALENDAR, _TIME_OF_DAY) and "per" not in words_of(name):
        return field.is_categorical or _step(sample) > 0 or _is_even(sample, 0)
    if field.is_categorical:
        return False
    is_named = _is_named(name, _COUNTER)
    is_ordered = _is_ordered(sample) and len(np.unique(sample)) >= _FEWEST_COUNTED
    if is_named and (is_ordered or sample.min() > _UNIX_TIMES_FROM):
        return True
    return (is_named or is_ordered) and _is_even(sample, _step(sample))


def counts_on(name: str, before: Floats, after: Floats) -> bool:
    """Whether numbers moved as a counter's do: onwards, and in the same steps.

    Neither sample has gaps, and `after` is in its file's order.
    """
    if _is_named(name, _IDENTIFIER):
        return True
    step, low, high = _step(before), before.min(), before.max()
    if _step(after) != step:  # A change of unit changes the step.
        return False
    if step == 1 and _is_named(name, _CALENDAR) and after.max() <= _DAYS_IN_YEAR:
        return True
    span = high - low + step
    if not low - span / 4 <= after.min() <= high + _LONGEST_PAUSE * span:
        return False
    is_named = _is_named(name, _CALENDAR, _COUNTER)
    if not step:
        return _is_even(before, step) and (is_named or _is_ordered(after))
    if is_named or _is_ordered(after):
        return True
    all_differ = len(np.unique(after)) == len(after)
    is_past = bool(after.min() >= high)
    return _is_even(before, step) and (all_differ or is_past)


def _is_named(name: str, *patterns: re.Pattern[str]) -> bool:
    """The last word says what a column holds: "session_length" is no session."""
    words = words_of(name) or [""]
    word = "id" if words[0] == "id" else words[-1]
    return any(pattern.fullmatch(word) for pattern in patterns)


def _step(values: Floats) -> int:
    """The greatest common divisor of whole numbers' differences; 0 for fractions."""
    if np.abs(values).max() >= 2**62 or (values != np.round(values)).any():
        return 0
    return int(np.gcd.reduce((values - values.min()).astype(np.int64))) or 1


def _is_even(values: Floats, step: int) -> bool:
    """Whether the Kolmogorov distance from a uniform distribution is small."""
    known, counts = np.unique(values, return_counts=True)
    reached = known - known[0] + step
    distances = np.abs(counts.cumsum() / len(values) - reached / (reached[-1] or 1))
    return bool(distances.max() < _MOST_UNEVEN)


def _is_ordered(values: Floats) -> bool:
    """Whether nearly all changes go one way. It may start again for each series."""
    changes = np.diff(values)
    rises, falls = (changes > 0).sum(), (changes < 0).sum()
    return bool(max(rises, falls) > _NEARLY_ALL * (rises + falls))
