"""Parses requests and writes responses in the format of MLflow's scoring server."""

from typing import Any

import orjson

from app.api.formats import (
    JSON,
    JSON_HEADER,
    RawResponse,
    media_types,
    metadata_headers,
)
from app.api.request_rows import ParsedRequest, RawRequest, json_body, table_body
from app.errors import InvalidInputError
from app.serving.cache import LoadedModel
from app.serving.predictions import Predictions
from app.tabular.rows.reader import Rows

_FORMS = ("dataframe_split", "dataframe_records", "inputs", "instances")


def read(loaded: LoadedModel, raw: RawRequest) -> ParsedRequest:
    sent, _ = media_types(raw.headers.get(b"content-type"), None)
    if sent != JSON:
        return table_body(
            loaded.model.reader, loaded.model.training_file, raw, sent
        ), _write
    document = json_body(raw)
    given = [form for form in _FORMS if type(document) is dict and form in document]
    if len(given) != 1:
        detail = f"The body must be an object with exactly one of: {', '.join(_FORMS)}."
        raise InvalidInputError("invalid_request", detail)
    try:
        return _rows(loaded, given[0], document[given[0]]), _write
    except InvalidInputError as error:
        # The reader's paths are those of Covey's own bodies.
        raise InvalidInputError(error.code, error.detail, (given[0],)) from None


def _rows(loaded: LoadedModel, form: str, content: Any) -> Rows:
    reader = loaded.model.reader
    if form == "dataframe_split":
        split = content if type(content) is dict else {}
        names = split.get("columns")
        # Without names, pandas numbers the columns, and MLflow's models go by position.
        names = loaded.record.summary.inputs if names is None else names
        return reader.from_lists(names, split.get("data"))
    if form != "dataframe_records" and type(content) is dict:
        # A value that is not a list is a column of one row.
        columns = [c if type(c) is list else [c] for c in content.values()]
        if len(set(map(len, columns))) != 1:
            detail = f"`{form}` must hold equally many values for each column."
            raise InvalidInputError("invalid_rows", detail)
        data = list(map(list, zip(*columns, strict=True)))
        return reader.from_lists(list(content), data)
    if type(content) is not list or not content:
        detail = f"`{form}` must be a list of one or more rows."
        raise InvalidInputError("invalid_rows", detail)
    if form != "dataframe_records" and type(content[0]) is list:
        return reader.from_lists(loaded.record.summary.inputs, content)
    return reader.from_records(content)


def _write(loaded: LoadedModel, scored: Predictions) -> RawResponse:
    model = loaded.model
    document: dict[str, Any] = {"predictions": model.decide(scored.outputs)}
    if model.quantiles:
        document["quantiles"] = model.quantiles
        document["quantile_values"] = model.quantile_values(scored.outputs).tolist()
    body = orjson.dumps(document)
    return [JSON_HEADER, *metadata_headers(loaded, scored.warnings)], body
