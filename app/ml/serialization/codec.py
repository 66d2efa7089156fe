"""A model's stored form: builtins, and one buffer that holds every array.

No class is pickled, so a stored model outlives library upgrades. One buffer means one
memory map, however many members there are. Nodes are stored under the names in
`_NODES` with their fields' names: to rename either is to change the format.
"""

from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.errors import CoveyError
from app.ml.data.batch import Binning
from app.ml.plan import diagnostics
from app.ml.plan.combining import Blend, Constant, Median, Softmax, Stack
from app.ml.plan.encoder import Encoder
from app.ml.plan.forest import Forest
from app.ml.plan.model import Model
from app.ml.plan.network import Neighbours, Net, Scaling
from app.tabular.fields import Field

FORMAT = 1

_ALIGNMENT = 64
_NODES: dict[str, type[Any]] = {
    "blend": Blend,
    "conformal": diagnostics.Conformal,
    "constant": Constant,
    "distributions": diagnostics.Distributions,
    "encoder": Encoder,
    "evidence": diagnostics.TrainingDiagnostics,
    "forest": Forest,
    "held_out": diagnostics.HeldOut,
    "median": Median,
    "model": Model,
    "neighbours": Neighbours,
    "net": Net,
    "part_errors": diagnostics.StagedErrors,
    "scaling": Scaling,
    "softmax": Softmax,
    "space": Binning,
    "spread": diagnostics.ErrorScale,
    "stack": Stack,
    "training_rows": diagnostics.TrainingRows,
}
_NAMES = {node: name for name, node in _NODES.items()}


def pack(model: Model) -> dict[str, Any]:
    packed = pack_in_parts(model)
    return packed | {"buffer": np.concatenate(packed["buffer"])}


def pack_in_parts(model: Model) -> dict[str, Any]:
    """As `pack`, but the buffer is a list of its parts, which spares copying them."""
    packer = _Packer()
    return {"format": FORMAT, "index": packer.describe(model), "buffer": packer.parts}


def unpack(stored: dict[str, Any]) -> Model:
    """The model, whose arrays are views of the stored buffer."""
    if stored["format"] > FORMAT:
        raise CoveyError(
            "newer_format",
            f"This model is stored in format {stored['format']}, and this version of "
            f"Covey reads up to {FORMAT}. Upgrade Covey to use it.",
        )
    model: Model = _rebuild(stored["index"], stored["buffer"])
    return model


class _Packer:
    def __init__(self) -> None:
        self.parts: list[NDArray[np.uint8]] = []
        self.size = 0

    def describe(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            offset, padding = self.size, np.zeros(-value.nbytes % _ALIGNMENT, np.uint8)
            self.parts += [value.ravel().view(np.uint8), padding]
            self.size += value.nbytes + len(padding)
            return {
                "is": "array",
                "at": offset,
                "type": value.dtype.str,
                "shape": value.shape,
            }
        if isinstance(value, Field):
            return {"is": "field", **value.model_dump(mode="json")}
        if isinstance(value, tuple):
            return [self.describe(item) for item in value]
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        parts = {f.name: self.describe(getattr(value, f.name)) for f in fields(value)}
        return {"is": _NAMES[type(value)], **parts}


def _rebuild(entry: Any, buffer: NDArray[np.uint8]) -> Any:
    if isinstance(entry, list):
        return tuple(_rebuild(item, buffer) for item in entry)
    if not isinstance(entry, dict):
        return entry
    parts = dict(entry)
    kind = parts.pop("is")
    if kind == "array":
        return np.ndarray(parts["shape"], parts["type"], buffer, parts["at"])
    if kind == "field":
        return Field.model_validate(parts)
    return _NODES[kind](**{name: _rebuild(p, buffer) for name, p in parts.items()})
