"""A model's stored form: builtins, and one buffer that holds every array.

No class is pickled, so a stored model outlives library upgrades. One buffer means one
memory map, however many members there are. Nodes are stored under the names in
`_node_types` with their fields' names: to rename either takes a new `FORMAT`, and a
step in `upgrades`.
"""

from collections.abc import Callable
from dataclasses import fields
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.errors import CoveyError
from app.ml.data.batch import Binning
from app.ml.features.base import Transform
from app.ml.features.pipeline import FeaturePipeline
from app.ml.features.registry import COLUMN_TRANSFORMS, PER_FIT_TRANSFORMS
from app.ml.features.text_scores import TextScorer
from app.ml.features.unseen_levels import Imputer
from app.ml.features.vocabulary import Vocabulary
from app.ml.objectives.registry import OBJECTIVES
from app.ml.plan import diagnostics
from app.ml.plan.combining import Blend, Constant, Median, Quantiles, Stack
from app.ml.plan.exposure import Exposed
from app.ml.plan.forest import Forest
from app.ml.plan.model import Model
from app.ml.plan.network import Neighbours, Net, Scaling
from app.ml.plan.trend import Trend, Trended
from app.ml.plan.wrappers import Linked, Transformed
from app.ml.serialization.upgrades import upgraded
from app.tabular.earlier import EarlierFile
from app.tabular.fields import Field

FORMAT = 5

_ALIGNMENT = 64
_NODES: dict[str, type[Any]] = {
    "binning": Binning,
    "blend": Blend,
    "conformal": diagnostics.Conformal,
    "constant": Constant,
    "diagnostics": diagnostics.TrainingDiagnostics,
    "distributions": diagnostics.Distributions,
    "error_scale": diagnostics.ErrorScale,
    "exposed": Exposed,
    "forest": Forest,
    "held_out": diagnostics.HeldOut,
    "imputer": Imputer,
    "linked": Linked,
    "median": Median,
    "model": Model,
    "neighbours": Neighbours,
    "net": Net,
    "pipeline": FeaturePipeline,
    "quantiles": Quantiles,
    "scaling": Scaling,
    "stack": Stack,
    "staged_errors": diagnostics.StagedErrors,
    "tails": diagnostics.Tails,
    "text_scorer": TextScorer,
    "training_rows": diagnostics.TrainingRows,
    "transformed": Transformed,
    "trend": Trend,
    "trended": Trended,
    "vocabulary": Vocabulary,
}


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
    index = upgraded(stored["index"], stored["format"])

    @cache  # Members that shared an array share its view, so repacking stores it once.
    def view(shape: tuple[int, ...], dtype: str, offset: int) -> NDArray[Any]:
        return np.ndarray(shape, dtype, stored["buffer"], offset)

    model: Model = _rebuild(index, view, _node_types())
    return model


def _node_types() -> dict[str, type[Any]]:
    links = [type(each.link) for each in OBJECTIVES.values() if each.link]
    registered: list[Any] = [*COLUMN_TRANSFORMS, *PER_FIT_TRANSFORMS, *links]
    return _NODES | {kind.name: kind for kind in registered}


class _Packer:
    def __init__(self) -> None:
        self.parts: list[NDArray[np.uint8]] = []
        self._size = 0
        self._names = {kind: name for name, kind in _node_types().items()}
        # By id, so that cut points which many members share are stored once.
        self._offsets: dict[int, int] = {}
        self._transforms: dict[bytes, Transform] = {}

    def describe(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            at, dtype = self._offset_of(value), value.dtype.str
            return {"is": "array", "at": at, "type": dtype, "shape": value.shape}
        if isinstance(value, Field):
            return {"is": "field", **value.model_dump(mode="json")}
        if isinstance(value, EarlierFile):
            return {
                "is": "file",
                **value.model_dump(mode="json", exclude_defaults=True),
            }
        if isinstance(value, tuple):
            return [self.describe(item) for item in value]
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, Transform):  # Members that had the same rows fit it alike.
            value = self._transforms.setdefault(value.digest, value)
        parts = {f.name: self.describe(getattr(value, f.name)) for f in fields(value)}
        return {"is": self._names[type(value)], **parts}

    def _offset_of(self, array: NDArray[Any]) -> int:
        if id(array) not in self._offsets:
            self._offsets[id(array)] = self._size
            padding = np.zeros(-array.nbytes % _ALIGNMENT, np.uint8)
            self.parts += [array.ravel().view(np.uint8), padding]
            self._size += array.nbytes + len(padding)
        return self._offsets[id(array)]


def _rebuild(entry: Any, view: Callable[..., Any], types: dict[str, type[Any]]) -> Any:
    if isinstance(entry, list):
        return tuple(_rebuild(item, view, types) for item in entry)
    if not isinstance(entry, dict):
        return entry
    parts = dict(entry)
    kind = parts.pop("is")
    if kind == "array":
        return view(tuple(parts["shape"]), parts["type"], parts["at"])
    if kind == "field":
        return Field.model_validate(parts)
    if kind == "file":
        return EarlierFile.model_validate(parts)
    return types[kind](**{n: _rebuild(p, view, types) for n, p in parts.items()})
