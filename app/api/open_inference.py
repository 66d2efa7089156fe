"""The Open Inference Protocol: an inference request as rows, and outputs as tensors."""

import io
import json
import math
from functools import partial
from typing import Any

import orjson
from pydantic import ValidationError

from app.api.formats import JSON_HEADER, RawResponse, parse_json
from app.api.protocol_schemas import (
    Datatype,
    InferRequest,
    InputTensor,
    RequestedOutput,
    TensorMetadata,
)
from app.api.request_rows import ParsedRequest, RawRequest
from app.api.tensors import decode_tensor, encode_binary, tensor_error
from app.errors import InvalidInputError, MalformedError, TooLargeError
from app.limits import MAX_PREDICT_CELLS
from app.serving.cache import LoadedModel
from app.serving.predictions import Predictions, check_size
from app.spec.wording import plain_message
from app.tabular.rows.converters import ColumnValues
from app.tabular.rows.reader import Rows

_JSON_LENGTH = b"inference-header-content-length"
# Integers go in as floats, since only those can be missing.
_INPUT_TYPES: dict[str, Datatype] = {
    "integer": "FP64",
    "number": "FP64",
    "boolean": "BOOL",
    "category": "BYTES",
    "text": "BYTES",
    "datetime": "BYTES",
}
_LABEL_TYPES: dict[type, Datatype] = {
    str: "BYTES",
    bool: "BOOL",
    int: "INT64",
    float: "FP64",
}


def describe_inputs(loaded: LoadedModel) -> list[TensorMetadata]:
    return [
        TensorMetadata(name=field.name, datatype=_INPUT_TYPES[field.type], shape=[-1])
        for field in loaded.model.fields
    ]


def describe_outputs(loaded: LoadedModel) -> list[TensorMetadata]:
    return [
        TensorMetadata(name=name, datatype=datatype, shape=[-1, *width])
        for name, (datatype, width) in _outputs(loaded).items()
    ]


def read(loaded: LoadedModel, raw: RawRequest) -> ParsedRequest:
    length = raw.headers.get(_JSON_LENGTH, b"%d" % len(raw.body))
    if not (length.isdigit() and len(length) < 19):
        detail = "Inference-Header-Content-Length must be a number of bytes."
        raise MalformedError("malformed_header", detail)
    request = _validated(parse_json(raw.body[: int(length)]))
    binary = io.BytesIO(raw.body[int(length) :])
    rows = _rows(loaded, request.inputs, binary)
    if binary.read(1):
        detail = "The binary data is longer than the inputs' 'binary_data_size' says."
        raise InvalidInputError("invalid_tensor", detail)
    return rows, partial(_write, request)


def _validated(document: Any) -> InferRequest:
    try:
        return InferRequest.model_validate(document)
    except ValidationError as error:
        fault = error.errors()[0]
        path = ".".join(map(str, fault["loc"])) or "body"
        detail = f"{path}: {plain_message(fault)}."
        raise InvalidInputError("invalid_request", detail) from None


def _rows(loaded: LoadedModel, inputs: list[InputTensor], binary: io.BytesIO) -> Rows:
    first, reader = inputs[0], loaded.model.reader
    count, features = first.shape[0], loaded.record.summary.inputs
    if not count:
        raise tensor_error(first, "has no rows")
    check_size(loaded, count)
    if sum(math.prod(tensor.shape) for tensor in inputs) > MAX_PREDICT_CELLS:
        detail = f"One request may hold {MAX_PREDICT_CELLS:,} values. Send fewer."
        raise TooLargeError("too_many_rows", detail)

    if len(inputs) == 1 and len(first.shape) == 2 and first.name not in features:
        if first.shape[1] != (width := len(features)):
            raise tensor_error(
                first, f"needs a column for each of the {width} features"
            )
        cells = decode_tensor(first, binary)
        if not isinstance(cells, list):
            return reader.from_matrix(features, cells.reshape(count, width))
        data = [cells[start : start + width] for start in range(0, len(cells), width)]
        return reader.from_lists(features, data)

    columns: dict[str, ColumnValues] = {}
    for tensor in inputs:
        if tensor.shape not in ([count], [count, 1]):
            raise tensor_error(tensor, f"is a column, so its shape must be [{count}]")
        if tensor.name in columns:
            raise tensor_error(tensor, "is given twice")
        columns[tensor.name] = decode_tensor(tensor, binary)
    return reader.from_columns(columns)


def _outputs(loaded: LoadedModel) -> dict[Any, tuple[Datatype, list[int]]]:
    """Each output's datatype, and the shape of one of its rows."""
    if (classes := loaded.model.classes) is None:
        outputs: dict[Any, tuple[Datatype, list[int]]] = {"predict": ("FP64", [])}
        if levels := loaded.model.quantiles:
            outputs["quantile_values"] = ("FP64", [len(levels)])
        return outputs
    return {
        "predict": (_LABEL_TYPES[type(classes[0])], []),
        "predict_proba": ("FP64", [len(classes)]),
    }


def _write(
    request: InferRequest, loaded: LoadedModel, scored: Predictions
) -> RawResponse:
    tensors, blocks = [], []
    all_binary = bool(request.parameters and request.parameters.binary_data_output)
    for wanted in request.outputs or [
        RequestedOutput(name=n) for n in _outputs(loaded)
    ]:
        tensor = _tensor(wanted.name, loaded, scored)
        is_binary = wanted.parameters.binary_data if wanted.parameters else None
        if all_binary if is_binary is None else is_binary:
            blocks.append(encode_binary(tensor["datatype"], tensor.pop("data")))
            tensor["parameters"]["binary_data_size"] = len(blocks[-1])
        tensors.append(tensor)

    # The protocol's parameters hold only single values, so lists go in as text.
    parameters = {"model_id": loaded.record.id}
    if scored.warnings:
        parameters["warnings"] = json.dumps([w.model_dump() for w in scored.warnings])
    document = {
        "model_name": loaded.record.name,
        "model_version": str(loaded.record.version),
        **({} if request.id is None else {"id": request.id}),
        "parameters": parameters,
        "outputs": tensors,
    }
    text = orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)
    if not blocks:
        return [JSON_HEADER], text
    binary_type = (b"content-type", b"application/octet-stream")
    return [binary_type, (_JSON_LENGTH, b"%d" % len(text))], b"".join([text, *blocks])


def _tensor(name: str, loaded: LoadedModel, scored: Predictions) -> dict[str, Any]:
    model, outputs = loaded.model, _outputs(loaded)
    if name not in outputs:
        kind = "a regression" if model.classes is None else "a classifier"
        names = " and ".join(f"'{each}'" for each in outputs)
        detail = f"This model is {kind} with no output '{name}'. It has {names}."
        raise InvalidInputError("invalid_request", detail)
    datatype, width = outputs[name]
    data: Any = scored.outputs.ravel()
    parameters = {}
    if name == "quantile_values":
        data = model.quantile_values(scored.outputs).ravel()
        parameters["quantiles"] = json.dumps(model.quantiles)
    elif name == "predict_proba":
        parameters["classes"] = json.dumps(model.classes)
    elif model.classes is None:
        data = scored.outputs[:, 0].ravel()
    else:
        data = model.decide(scored.outputs)
    return {
        "name": name,
        "datatype": datatype,
        "shape": [len(scored.outputs), *width],
        "parameters": parameters,
        "data": data,
    }
