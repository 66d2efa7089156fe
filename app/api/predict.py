"""Answers a prediction request, with nothing of the framework on the way."""

import asyncio
import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
from starlette.types import Receive, Scope

from app.api.bodies import limited, read_rest
from app.api.runtime import Runtime
from app.errors import MalformedError, UnsupportedTypeError
from app.serving.cache import Loaded
from app.serving.predictions import Scored, read_json, read_table, score
from app.serving.scoring import prediction_columns
from app.settings import MEGABYTE
from app.tabular import writing
from app.tabular.rows import Rows

JSON = "application/json"
TABLE_WRITERS: dict[
    str, Callable[[pa.Schema, Iterable[pa.RecordBatch]], Iterator[bytes]]
] = {
    "text/csv": writing.csv_chunks,
    "application/vnd.apache.parquet": writing.parquet_chunks,
    "application/vnd.apache.arrow.stream": writing.arrow_chunks,
}

# A hop to a thread costs more than a small request does, so those stay on the loop.
_INLINE_BYTES = 32_768
_INLINE_MICROSECONDS = 500
_WARNINGS_HEADER_BYTES = 4_000

Headers = list[tuple[bytes, bytes]]
_JSON_HEADER = (b"content-type", JSON.encode())


async def answer(
    runtime: Runtime, ref: str, scope: Scope, receive: Receive
) -> tuple[Headers, bytes]:
    headers = dict(scope["headers"])
    # Every role may predict, so any valid key will do.
    caller = await runtime.directory.caller(headers.get(b"authorization", b""))
    loaded = await runtime.directory.model(caller.workspace, ref)
    sent, wanted = _formats(headers.get(b"content-type"), headers.get(b"accept"))
    limit = runtime.backend.settings.max_request_mb * MEGABYTE

    if int(headers.get(b"content-length", limit)) > _INLINE_BYTES:
        advice = "Send fewer rows, or start a batch prediction (COVEY_MAX_REQUEST_MB)."
        receive = limited(scope, receive, limit, advice)
    body = await read_rest(await receive(), receive)

    rows = None
    if sent == wanted == JSON and len(body) <= _INLINE_BYTES:
        rows = read_json(loaded, _parse(body))
        model = loaded.model
        if len(rows.values) * model.cost <= _INLINE_MICROSECONDS:
            return _json(loaded, Scored(model.predict(rows.values), rows.warnings))

    def off_the_loop() -> tuple[Headers, bytes]:
        batches: Iterable[Rows]
        if sent == JSON:
            batches = [read_json(loaded, _parse(body)) if rows is None else rows]
        else:
            batches = read_table(loaded, body, sent, limit * 8)
        scored = score(loaded, batches)
        return (
            _json(loaded, scored) if wanted == JSON else _table(loaded, scored, wanted)
        )

    return await asyncio.get_running_loop().run_in_executor(
        runtime.scorers, off_the_loop
    )


@lru_cache(maxsize=256)
def _formats(content_type: bytes | None, accept: bytes | None) -> tuple[str, str]:
    """The media types of the request and of its answer."""
    sent = (content_type or b"").decode("latin-1").partition(";")[0].strip().lower()
    if sent in ("", "application/x-www-form-urlencoded"):  # What `curl -d` sends.
        sent = JSON
    if sent != JSON and sent not in TABLE_WRITERS:
        known = ", ".join([JSON, *TABLE_WRITERS])
        detail = f"Cannot read '{sent}'. Set Content-Type to one of: {known}."
        raise UnsupportedTypeError("unsupported_media_type", detail)

    wanted, best = JSON, 0.0
    for choice in (accept or b"").decode("latin-1").lower().replace(" ", "").split(","):
        media_type = choice.partition(";")[0]
        weight = re.search(r";q=([01](\.[0-9]*)?)", choice)
        quality = float(weight[1]) if weight else 1.0
        if quality > best and (media_type == JSON or media_type in TABLE_WRITERS):
            wanted, best = media_type, quality
    return sent, wanted


def _parse(body: bytes) -> Any:
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise MalformedError(
            "malformed_json",
            f"The body is not JSON: {error}. A missing value is written null, and a "
            "table needs its Content-Type, such as text/csv.",
        ) from None


def _json(loaded: Loaded, scored: Scored) -> tuple[Headers, bytes]:
    model, outputs = loaded.model, scored.outputs
    document: dict[str, Any] = {
        "model_id": loaded.record.id,
        "version": loaded.record.version,
    }
    if model.classes is None:
        document["predictions"] = outputs.ravel()
    else:
        document["predictions"] = model.decide(outputs)
        document["classes"] = model.classes
        document["probabilities"] = np.ascontiguousarray(outputs)
        document["positive_class"] = model.positive_class
        document["threshold"] = model.threshold
    document["warnings"] = scored.warnings and [w.model_dump() for w in scored.warnings]
    return [_JSON_HEADER], orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)


def _table(loaded: Loaded, scored: Scored, media_type: str) -> tuple[Headers, bytes]:
    """A table has no room for the model or the warnings, so they go into headers."""
    batch = pa.RecordBatch.from_pydict(prediction_columns(loaded.model, scored.outputs))
    charset = "; charset=utf-8" if media_type.startswith("text/") else ""
    headers = {
        "content-type": media_type + charset,
        "covey-model-id": loaded.record.id,
        "covey-model-version": str(loaded.record.version),
    }
    warnings: list[dict[str, Any]] = []
    for warning in scored.warnings:
        warnings.append(warning.model_dump())
        # `json` escapes all but printable ASCII, so no name can break out of the header.
        if len(listed := json.dumps(warnings)) > _WARNINGS_HEADER_BYTES:
            break
        headers["covey-warnings"] = listed.replace("\x7f", r"\u007f")
    body = b"".join(TABLE_WRITERS[media_type](batch.schema, [batch]))
    return [(name.encode(), value.encode()) for name, value in headers.items()], body
