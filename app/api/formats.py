"""A prediction's media types: content negotiation, JSON parsing and responses."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from app.errors import MalformedError, Notice, UnsupportedTypeError
from app.serving.cache import LoadedModel
from app.serving.predictions import Predictions
from app.serving.scoring import interval_columns, prediction_columns
from app.tabular import writing

JSON = "application/json"
ANY_FILE = "application/octet-stream"
FORM = "multipart/form-data"
JSON_HEADER = (b"content-type", JSON.encode())
TABLE_WRITERS: dict[
    str, Callable[[pa.Schema, Iterable[pa.RecordBatch]], Iterator[bytes]]
] = {
    "text/csv": writing.csv_chunks,
    "application/vnd.apache.parquet": writing.parquet_chunks,
    "application/vnd.apache.arrow.stream": writing.arrow_chunks,
}
# A file's first bytes tell its format, so these only say that the body is a file.
FILE_TYPES = (
    *TABLE_WRITERS,
    ANY_FILE,
    "text/plain",
    "text/tab-separated-values",
    "application/csv",
    "application/jsonl",
    "application/jsonlines",
    "application/x-ndjson",
    "application/x-parquet",
    "application/vnd.apache.arrow.file",
    "application/vnd.ms-excel",
    "application/vnd.ms-excel.sheet.macroenabled.12",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "application/vnd.oasis.opendocument.spreadsheet",
    "application/gzip",
    "application/x-gzip",
    "application/x-bzip2",
    "application/x-xz",
    "application/zstd",
    "application/zip",
    "application/x-zip-compressed",
)

_WARNINGS_HEADER_BYTES = 4_000
_STRING_OR_CONSTANT = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN|-?Infinity', re.DOTALL)

Headers = list[tuple[bytes, bytes]]
RawResponse = tuple[Headers, bytes]


@lru_cache(maxsize=256)
def media_types(content_type: bytes | None, accept: bytes | None) -> tuple[str, str]:
    """The media types of the request and of its response."""
    sent = (content_type or b"").decode("latin-1").partition(";")[0].strip().lower()
    if sent in ("", "application/x-www-form-urlencoded"):  # What `curl -d` sends.
        sent = JSON
    if sent not in (JSON, FORM, *FILE_TYPES):
        raise UnsupportedTypeError(
            "unsupported_media_type",
            f"Cannot read '{sent}'. Set Content-Type to {JSON}, to text/csv, or for "
            f"any file that could be uploaded to {ANY_FILE}.",
        )

    wanted, best = JSON, 0.0
    for choice in (accept or b"").decode("latin-1").lower().replace(" ", "").split(","):
        media_type = choice.partition(";")[0]
        weight = re.search(r";q=([01](\.[0-9]*)?)", choice)
        quality = float(weight[1]) if weight else 1.0
        if quality > best and (media_type == JSON or media_type in TABLE_WRITERS):
            wanted, best = media_type, quality
    return sent, wanted


def parse_json(body: bytes) -> Any:
    """JSON, and the bare NaN and Infinity that Python's clients write into it."""
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError as error:
        if b"NaN" in body or b"Infinity" in body:
            with suppress(orjson.JSONDecodeError):
                return orjson.loads(_STRING_OR_CONSTANT.sub(_as_json, body))
        raise MalformedError(
            "malformed_json",
            f"The body is not JSON: {error}. A missing value is written null, and a "
            "table needs its Content-Type, such as text/csv.",
        ) from None


def _as_json(found: re.Match[bytes]) -> bytes:
    # As text, infinity is refused with its row and column.
    return found[1] or (b"null" if found[0] == b"NaN" else b'"%s"' % found[0])


def write_json(loaded: LoadedModel, scored: Predictions) -> RawResponse:
    model, outputs = loaded.model, scored.outputs
    document: dict[str, Any] = {
        "model_id": loaded.record.id,
        "version": loaded.record.version,
    }
    if model.classes is None:
        document["predictions"] = outputs[:, 0].ravel()
        if model.quantiles:
            document["quantiles"] = model.quantiles
            document["quantile_values"] = model.quantile_values(outputs)
    else:
        document["predictions"] = model.decide(outputs)
        document["classes"] = model.classes
        document["probabilities"] = np.ascontiguousarray(outputs)
        document["positive_class"] = model.positive_class
        document["threshold"] = model.threshold
    if scored.intervals:
        document |= scored.intervals
    document["warnings"] = scored.warnings and [w.model_dump() for w in scored.warnings]
    return [JSON_HEADER], orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)


def write_table(
    media_type: str, loaded: LoadedModel, scored: Predictions
) -> RawResponse:
    columns = prediction_columns(loaded.model, scored.outputs)
    if scored.intervals:
        columns |= interval_columns(loaded.model, scored.intervals)
    batch = pa.RecordBatch.from_pydict(columns)
    charset = "; charset=utf-8" if media_type.startswith("text/") else ""
    headers = metadata_headers(loaded, scored.warnings)
    headers.append((b"content-type", (media_type + charset).encode()))
    return headers, b"".join(TABLE_WRITERS[media_type](batch.schema, [batch]))


def metadata_headers(loaded: LoadedModel, warnings: list[Notice]) -> Headers:
    """The model and the warnings, for a response whose body has no room for them."""
    headers = {
        "covey-model-id": loaded.record.id,
        "covey-model-version": str(loaded.record.version),
    }
    listed: list[dict[str, Any]] = []
    for warning in warnings:
        listed.append(warning.model_dump())
        # `json` escapes all but printable ASCII, so no name can break out of a header.
        if len(text := json.dumps(listed)) > _WARNINGS_HEADER_BYTES:
            break
        headers["covey-warnings"] = text.replace("\x7f", r"\u007f")
    return [(name.encode(), value.encode()) for name, value in headers.items()]
