"""Loads a stored model, and lays its predictions out as table columns."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from app.errors import Notice
from app.ml.plan.codec import unpack
from app.ml.plan.model import Model
from app.storage.artifacts import Artifact, load_artifact
from app.storage.store import Store


def load_model(store: Store, artifact: Artifact) -> Model:
    return unpack(load_artifact(store, artifact))


def prediction_columns(
    model: Model, outputs: NDArray[np.float64]
) -> dict[str, pa.Array]:
    """`prediction`, and for classes `probability_LABEL`."""
    if model.classes is None:
        return {"prediction": pa.array(outputs[:, 0], pa.float64())}
    label_type = pa.array(model.classes).type
    columns = {"prediction": pa.array(model.decide(outputs), label_type)}
    for place, label in enumerate(model.classes):
        spelt = str(label).lower() if isinstance(label, bool) else label
        columns[f"probability_{spelt}"] = pa.array(outputs[:, place], pa.float64())
    return columns


def distinct_warnings(warnings: Iterable[Notice]) -> list[Notice]:
    """The first warning of each kind about each column."""
    first: dict[tuple[str, str | None], Notice] = {}
    for warning in warnings:
        first.setdefault((warning.code, warning.column), warning)
    return list(first.values())
