"""The Open Inference Protocol's tensors, in JSON and in its binary extension."""

import io
import math
from itertools import chain
from typing import Any

import numpy as np

from app.api.protocol_schemas import Datatype, InputTensor
from app.errors import InvalidInputError
from app.tabular.parsing.text import quote
from app.tabular.rows.converters import ColumnValues

_KINDS = {"UINT": "u", "INT": "i", "FP": "f"}
_DTYPES = {"BOOL": np.dtype(bool)} | {
    f"{name}{bits}": np.dtype(f"<{kind}{bits // 8}")
    for name, kind in _KINDS.items()
    for bits in (8, 16, 32, 64)
    if (name, bits) != ("FP", 8)
}
# Each element of a binary BYTES tensor follows its length.
_LENGTH_BYTES = 4


def decode_tensor(tensor: InputTensor, binary: io.BytesIO) -> ColumnValues:
    """The elements in row-major order: an array of binary numbers, or else a list.

    Binary data is read from the current position of `binary`.
    """
    cells: ColumnValues
    count = math.prod(tensor.shape)
    size = tensor.parameters.binary_data_size if tensor.parameters else None
    if size is None:
        cells = _flattened(tensor)
    elif size > len(binary.getvalue()) - binary.tell():
        raise tensor_error(tensor, f"has fewer than its {size:,} bytes of binary data")
    elif tensor.datatype == "BYTES":
        cells = _texts(tensor, binary.read(size), count)
    elif size == count * _DTYPES[tensor.datatype].itemsize:
        cells = np.frombuffer(binary.read(size), _DTYPES[tensor.datatype])
    else:
        raise tensor_error(tensor, f"has {size:,} bytes, which does not fit its shape")
    if len(cells) != count:
        raise tensor_error(
            tensor, f"has {len(cells):,} values for the shape {tensor.shape}"
        )
    return cells


def encode_binary(datatype: Datatype, cells: Any) -> bytes:
    if datatype != "BYTES":
        return np.asarray(cells, _DTYPES[datatype]).tobytes()
    texts = (cell.encode() for cell in cells)
    return b"".join(len(t).to_bytes(_LENGTH_BYTES, "little") + t for t in texts)


def tensor_error(tensor: InputTensor, problem: str) -> InvalidInputError:
    detail = f"The input {quote(tensor.name)} {problem}."
    return InvalidInputError("invalid_tensor", detail)


def _flattened(tensor: InputTensor) -> list[Any]:
    data = tensor.data or []
    if len(tensor.shape) == 1 or not data or type(data[0]) is not list:
        return data
    if any(type(row) is not list or len(row) != tensor.shape[1] for row in data):
        raise tensor_error(
            tensor, f"needs {tensor.shape[1]:,} values in each of its rows"
        )
    return list(chain.from_iterable(data))


def _texts(tensor: InputTensor, content: bytes, count: int) -> list[str]:
    texts: list[str] = []
    end = 0
    while end < len(content) and len(texts) < count:
        start = end + _LENGTH_BYTES
        end = start + int.from_bytes(content[end:start], "little")
        try:
            texts.append(content[start:end].decode())
        except UnicodeDecodeError:
            raise tensor_error(
                tensor, f"is not UTF-8 in element {len(texts)}"
            ) from None
    if end != len(content):
        raise tensor_error(
            tensor, "has lengths that do not add up to 'binary_data_size'"
        )
    return texts
