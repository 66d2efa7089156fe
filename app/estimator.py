"""The estimators in exported joblib files.

Those files name this module and its two classes, and hold nothing else but a packed
model. To move or rename any of the three is to break every file that users have.
"""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NoReturn, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from app.errors import CoveyError, InvalidInputError
from app.ml.plan.model import Model
from app.ml.serialization.codec import pack, unpack
from app.tabular.rows.reader import Rows


class _Estimator(BaseEstimator):  # type: ignore[misc]
    def __init__(self, packed: dict[str, Any]) -> None:
        self.packed = packed
        self.model_ = unpack(packed)
        self.feature_names_in_ = np.array([f.name for f in self.model_.fields], object)
        self.n_features_in_ = len(self.feature_names_in_)

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[dict[str, Any]]]:
        return type(self), (self.packed,)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.n_features_in_} features>"

    def fit(self, *_: object, **__: object) -> NoReturn:
        """Always fails. scikit-learn's tools take only objects that have it."""
        detail = "An exported model cannot be fitted. Post a job with 'from_model'."
        raise CoveyError("already_fitted", detail)

    def _outputs(self, rows: Any) -> NDArray[np.float64]:
        read = self._read(rows)
        self.model_.check_exposure(read.values)
        for warning in read.warnings:
            warnings.warn(warning.message, stacklevel=3)
        return self.model_.predict(read.values, read.texts)

    def _read(self, rows: Any) -> Rows:
        reader = self.model_.reader
        if isinstance(rows, list) and rows and isinstance(rows[0], Mapping):
            names = dict.fromkeys(name for row in rows for name in row)
            if any(len(row) < len(names) for row in rows):
                return reader.from_records(rows)
            rows = {name: [row[name] for row in rows] for name in names}
        elif isinstance(rows, list | np.ndarray):
            rows = self._named(rows)
        if not hasattr(rows, "items"):
            return reader.from_arrow(pa.table(rows))
        header, columns = [], []
        for name, cells in rows.items():
            header.append(str(name))
            columns.append(_arrow_column(cells))
        return reader.from_arrow(pa.table(columns, header))

    def _named(self, rows: list[Any] | NDArray[Any]) -> dict[str, NDArray[Any]]:
        matrix = np.array(rows, object) if isinstance(rows, list) else rows
        if matrix.shape[1:] != (self.n_features_in_,):
            raise InvalidInputError(
                "invalid_rows",
                f"An array needs a column for each of the {self.n_features_in_} "
                f"features in `feature_names_in_`. This one has shape {matrix.shape}.",
            )
        return dict(zip(self.feature_names_in_, matrix.T, strict=True))


class CoveyClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Takes a data frame, an Arrow table, dicts, or an array of the features."""

    @property
    def classes_(self) -> NDArray[Any]:
        return np.array(self.model_.classes)

    def predict(self, rows: Any) -> NDArray[Any]:
        """Each row's label, with the model's threshold applied."""
        return np.array(self.model_.decide(self._outputs(rows)), self.classes_.dtype)

    def predict_proba(self, rows: Any) -> NDArray[np.float64]:
        """A column for each of `classes_`."""
        return self._outputs(rows)


class CoveyRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """Takes a data frame, an Arrow table, dicts, or an array of the features."""

    def predict(self, rows: Any) -> NDArray[np.float64]:
        return self._outputs(rows)[:, 0]

    @property
    def quantiles_(self) -> NDArray[np.float64]:
        """The levels, ascending. It is empty unless the objective is 'quantile'."""
        return np.array(self.model_.quantiles, float)

    def predict_quantiles(self, rows: Any) -> NDArray[np.float64]:
        """A column for each of `quantiles_`."""
        if not self.model_.quantiles:
            detail = "This model has no quantiles: its objective is not 'quantile'."
            raise InvalidInputError("no_quantiles", detail)
        return self.model_.quantile_values(self._outputs(rows))


def estimator_of(model: Model) -> CoveyClassifier | CoveyRegressor:
    """The model without its diagnostics, which holds rows of the training data."""
    kind = CoveyRegressor if model.classes is None else CoveyClassifier
    return kind(pack(replace(model, diagnostics=None)))


def _arrow_column(cells: Any) -> pa.Array | pa.ChunkedArray:
    try:
        return pa.array(cells, from_pandas=True)
    except pa.ArrowException, OverflowError:
        # Cells of several types are read as their text, like a file's.
        return pa.array(map(_text, cells), pa.string())


def _text(cell: object) -> str | None:
    is_gap = not isinstance(cell, str) and str(cell) in ("None", "nan", "<NA>", "NaT")
    return None if is_gap else str(cell)
