"""Loads a stored model, and lays its predictions out as table columns."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from app.errors import Notice
from app.ml.plan.model import Model
from app.ml.serialization.codec import unpack
from app.spec.values import label_text
from app.storage.artifacts import Artifact, load_artifact
from app.storage.store import Store

_NUMBER_BYTES = 20


def load_model(store: Store, artifact: Artifact) -> Model:
    return unpack(load_artifact(store, artifact))


def answer_bytes(model: Model) -> tuple[int, int]:
    """About the most that a row adds to an answer, and that its set of labels does."""
    labels = [len(label_text(label).encode()) for label in model.classes or ()]
    return _NUMBER_BYTES * model.output_count + max(labels, default=0), sum(labels)


def prediction_columns(
    model: Model, outputs: NDArray[np.float64]
) -> dict[str, pa.Array]:
    """`prediction`, and any `quantile_LEVEL` or `probability_LABEL`."""
    if model.classes is None:
        levels = zip(model.quantiles, model.quantile_values(outputs).T, strict=True)
        numbers = {"prediction": outputs[:, 0]}
        numbers |= {f"quantile_{level}": values for level, values in levels}
        return {name: pa.array(each, pa.float64()) for name, each in numbers.items()}
    label_type = pa.array(model.classes).type
    columns = {"prediction": pa.array(model.decide(outputs), label_type)}
    for label, probabilities in zip(model.classes, outputs.T, strict=True):
        columns[f"probability_{label_text(label)}"] = pa.array(
            probabilities, pa.float64()
        )
    return columns


def interval_columns(model: Model, intervals: dict[str, Any]) -> dict[str, pa.Array]:
    """`lower` and `upper`, or for classes `in_set_LABEL`."""
    if model.classes is None:
        return {name: pa.array(bounds) for name, bounds in intervals.items()}
    sets = list(map(frozenset, intervals["sets"]))
    return {
        f"in_set_{label_text(label)}": pa.array([label in labels for labels in sets])
        for label in model.classes
    }


def distinct_warnings(warnings: Iterable[Notice]) -> list[Notice]:
    """The first warning of each kind about each column."""
    first: dict[tuple[str, str | None], Notice] = {}
    for warning in warnings:
        first.setdefault((warning.code, warning.column), warning)
    return list(first.values())
