"""Writes a model out as a file that works without a server."""

from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO, Literal

import joblib

from app.db.models import ModelRecord
from app.errors import InvalidInputError
from app.isolation.pool import Isolate
from app.serving.cache import LoadedModel, load_in_child
from app.storage.scratch import Scratch
from app.storage.store import Store

ExportFormat = Literal["joblib", "onnx"]


def export(
    record: ModelRecord, format: ExportFormat, scratch: Scratch, isolate: Isolate
) -> BinaryIO:
    """The file, open for reading. It has no name, so closing it frees its space."""
    with scratch.folder() as folder:
        isolate(_write, record, format, folder / "export")
        return (folder / "export").open("rb")


def _write(store: Store, record: ModelRecord, format: ExportFormat, path: Path) -> None:
    write = _write_onnx if format == "onnx" else _write_joblib
    with path.open("wb") as file:
        write(load_in_child(store, record), file)


def _write_joblib(loaded: LoadedModel, file: BinaryIO) -> None:
    # Imported late: a server that exports nothing has no need of scikit-learn.
    from app.estimator import estimator_of

    joblib.dump(estimator_of(loaded.model), file)


def _write_onnx(loaded: LoadedModel, file: BinaryIO) -> None:
    if find_spec("onnx") is None:
        raise InvalidInputError(
            "missing_extra",
            "This server lacks Covey's 'onnx' extra. Install it there with "
            "pip install '.[onnx]', or ask for format=joblib.",
            ("format",),
        )
    from app.ml.export.onnx_file import write_onnx

    record = loaded.record
    about = {"model_id": record.id, "model": f"{record.name}@{record.version}"}
    write_onnx(loaded.model, file, about | {"target": record.summary.target})
