"""Partial dependence: the mean prediction as one column takes each value of a grid."""

from functools import partial

import numpy as np

from app.ml.arrays import Floats
from app.ml.context import Context
from app.ml.inspection.labelled_rows import LabelledRows
from app.ml.inspection.requests import (
    DEFAULT_DEPENDENCE_COLUMNS,
    PartialDependenceRequest,
)
from app.ml.inspection.results import Dependence, PartialDependenceResult
from app.ml.inspection.sensitivity import column_sensitivity
from app.ml.plan.model import Model
from app.spec.values import Label
from app.tabular.fields import Field
from app.tabular.rows.levels import UNSEEN
from app.tabular.rows.texts import Texts

# The share of rows at each end that a numeric grid leaves out.
_TAIL = 0.025


def partial_dependence(
    model: Model,
    rows: LabelledRows,
    request: PartialDependenceRequest,
    context: Context,
) -> PartialDependenceResult:
    if request.columns is None:
        shares = column_sensitivity(model, rows.values, rows.texts)
        columns = np.argsort(-shares, kind="stable")[
            :DEFAULT_DEPENDENCE_COLUMNS
        ].tolist()
    else:
        names = [field.name for field in model.fields]
        columns = [names.index(name) for name in dict.fromkeys(request.columns)]
    curve = partial(_curve, model, rows, request.grid_resolution)
    return PartialDependenceResult(
        kind="partial_dependence",
        rows=len(rows.values),
        classes=None if model.classes is None else list(model.classes),
        curves=context.map(curve, columns),
        warnings=rows.warnings,
    )


def _curve(
    model: Model, rows: LabelledRows, size: int, column: int, context: Context
) -> Dependence:
    field, values = model.fields[column], rows.values.copy()
    grid, means = _grid(field, values[:, column], size), []
    shares = rows.weights / rows.weights.sum()  # A plain sum could overflow.
    for value in grid:
        values[:, column] = value
        outputs = model.predict(values, rows.texts)
        means.append((shares @ (outputs if model.classes else outputs[:, :1])).tolist())
        context.advance(1 / len(grid))
    shown = [_as_label(field, value, rows.texts) for value in grid]
    return Dependence(column=field.name, values=shown, means=means)


def _grid(field: Field, cells: Floats, size: int) -> Floats:
    """The commonest categories or texts; or values, closest where rows are dense."""
    if field.categories:
        return np.arange(min(len(field.categories), size), dtype=float)
    known = cells[~np.isnan(cells)]
    if field.is_categorical:
        keys, counts = np.unique(known[known != UNSEEN], return_counts=True)
        return keys[np.argsort(-counts, kind="stable")[:size]]
    if len(distinct := np.unique(known)) <= size:
        return distinct
    shares = np.linspace(_TAIL, 1 - _TAIL, size)
    grid = np.unique(np.quantile(known, shares, method="inverted_cdf"))
    if len(grid) < size / 2:
        # One value fills most rows, as 0 does in a column of gains.
        grid = np.union1d(
            grid, np.quantile(distinct, shares[::2][: size // 2], method="lower")
        )
    return grid


def _as_label(field: Field, value: float, texts: Texts) -> Label:
    if field.holds_strings:
        return field.categories[int(value)] if value >= 0 else texts[value]
    if field.categories:
        return field.numeric_levels[int(value)]
    if field.type == "datetime":
        return str(np.datetime_as_string(np.datetime64(int(value), "us"), "auto"))
    if field.type == "boolean":
        return bool(value)
    return int(value) if field.type == "integer" and value % 1 == 0 else float(value)
