"""Writes a model out as a file that works without a server."""

from importlib.util import find_spec
from typing import BinaryIO, Literal

import joblib

from app.errors import InvalidInputError
from app.serving.cache import LoadedModel
from app.storage.scratch import Scratch

ExportFormat = Literal["joblib", "onnx"]


def export(loaded: LoadedModel, format: ExportFormat, scratch: Scratch) -> BinaryIO:
    """The file, open for reading. It has no name, so closing it frees its space."""
    with scratch.folder() as folder:
        path = folder / "export"
        with path.open("wb") as file:
            (_write_onnx if format == "onnx" else _write_joblib)(loaded, file)
        return path.open("rb")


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
