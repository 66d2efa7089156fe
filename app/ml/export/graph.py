"""An ONNX graph, built an operator at a time."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from itertools import count
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

from app.errors import InvalidInputError
from app.ml.onnx_graph import Name

# Protocol buffers, and so ONNX files, end at 2 GiB.
MOST_BYTES = 2**31 - 2**20

_ML, _RUNTIME = "ai.onnx.ml", "com.microsoft"
_DOMAINS = {"LabelEncoder": _ML, "TreeEnsemble": _ML, "Tokenizer": _RUNTIME}
_OPSETS = (helper.make_opsetid("", 21), helper.make_opsetid(_ML, 5))
# The tag of ModelProto's `graph`, then its length as a varint of five bytes.
_GRAPH_TAG, _LENGTH_SHIFTS = b"\x3a", (0, 7, 14, 21, 28)
_INTS_PER_CALL = 8192


class IntList:
    """An attribute that is a long list of integers, rather than a tensor."""

    def __init__(self, values: ArrayLike) -> None:
        self.values = np.asarray(values, np.int64)


class Graph:
    """Streams each node to the file: concatenated protobuf messages parse as one.

    Serialising a whole forest in one call would hold the GIL throughout, and take
    several times the file's size in memory. The `graph` field's tag and length are
    written by hand, so that it occurs once: Netron reads only its last occurrence.
    """

    def __init__(self, file: BinaryIO, taken: Collection[str]) -> None:
        """`taken` holds the names of the inputs, which are the user's to choose."""
        self._file = file
        self._taken = set(taken)
        self._numbers = count()
        self._body: onnx.GraphProto | None = None
        self._needs_runtime = False
        header = onnx.ModelProto(
            ir_version=helper.find_min_ir_version_for(_OPSETS),
            opset_import=_OPSETS,
            producer_name="covey",
            producer_version=version("covey"),
        )
        file.write(header.SerializeToString() + _GRAPH_TAG + bytes(len(_LENGTH_SHIFTS)))
        self._start = file.tell()
        self._add(name="covey")

    def name(self, wanted: str = "") -> Name:
        name = wanted or f"t{next(self._numbers)}"
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return Name(name)

    def input(self, name: str, kind: int, shape: list[Any], about: str = "") -> Name:
        self._add(input=[helper.make_tensor_value_info(name, kind, shape, about)])
        return Name(name)

    def output(self, name: str, source: Name, kind: int, shape: list[Any]) -> None:
        name = self.name(name)
        self._add(
            node=[helper.make_node("Identity", [source], [name])],
            output=[helper.make_tensor_value_info(name, kind, shape)],
        )

    def constant(self, value: ArrayLike) -> Name:
        name = self.name()
        self._add(initializer=[numpy_helper.from_array(np.asarray(value), name)])
        return name

    def op(self, kind: str, *operands: Name | ArrayLike, **attributes: Any) -> Name:
        return self.ops(1, kind, *operands, **attributes)[0]

    def ops(
        self, results: int, kind: str, *operands: Name | ArrayLike, **attributes: Any
    ) -> list[Name]:
        """An operator that has several results."""
        inputs = [o if isinstance(o, Name) else self.constant(o) for o in operands]
        outputs = [self.name() for _ in range(results)]
        node = helper.make_node(kind, inputs, outputs, domain=_DOMAINS.get(kind))
        self._needs_runtime |= node.domain == _RUNTIME
        for name, value in attributes.items():
            _set_attribute(node, name, value)
        self._add(node=[node])
        return outputs

    @contextmanager
    def body(self) -> Iterator[onnx.GraphProto]:
        """Whatever is added meanwhile goes into a subgraph."""
        self._body = onnx.GraphProto(name=self.name())
        yield self._body
        self._body = None

    def finish(self, metadata: dict[str, str]) -> None:
        size = self._file.tell() - self._start
        trailer = onnx.ModelProto()
        if self._needs_runtime:
            trailer.opset_import.append(helper.make_opsetid(_RUNTIME, 1))
        helper.set_model_props(trailer, metadata)
        self._file.write(trailer.SerializeToString())
        *low, high = (size >> shift & 0x7F for shift in _LENGTH_SHIFTS)
        self._file.seek(self._start - len(_LENGTH_SHIFTS))
        self._file.write(bytes([*(byte | 0x80 for byte in low), high]))

    def columns(self, matrix: Name, indices: ArrayLike) -> Name:
        return self.op("Gather", matrix, np.asarray(indices, np.int64), axis=1)

    def hstack(self, *matrices: Name) -> Name:
        return self.op("Concat", *matrices, axis=1)

    def sum_in_order(self, terms: Name, axis: int) -> Name:
        """A sum that rounds as the predictor's loops do, so that ties stay ties."""
        return self.op("Gather", self.op("CumSum", terms, axis), -1, axis=axis)

    def _add(self, **parts: Any) -> None:
        message = onnx.GraphProto(**parts)
        if self._body is not None:
            self._body.MergeFrom(message)
            return
        self._file.write(message.SerializeToString())
        if self._file.tell() > MOST_BYTES:
            raise InvalidInputError(
                "model_too_large",
                "This model is past the 2 GiB that an ONNX file can hold. Export it "
                "with format=joblib, or train fewer or smaller trees.",
            )


def _set_attribute(node: onnx.NodeProto, name: str, value: Any) -> None:
    if isinstance(value, IntList):
        ints = node.attribute.add(name=name, type=onnx.AttributeProto.INTS).ints
        for start in range(0, len(value.values), _INTS_PER_CALL):
            ints.extend(value.values[start : start + _INTS_PER_CALL].tolist())
        return
    if isinstance(value, np.ndarray):
        value = numpy_helper.from_array(value)
    node.attribute.append(helper.make_attribute(name, value))
