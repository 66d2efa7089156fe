"""Answers requests for explanations and reports, on threads that predictions never use.

Rows are explained in small chunks, each of which queues for a thread. So a long request
does not block others, and stops when its client disconnects.
"""

from collections.abc import Callable
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
import orjson
from anyio import to_thread
from starlette.requests import ClientDisconnect, Request

from app.api import predict
from app.api.state import AppState
from app.errors import TooLargeError
from app.limits import MAX_JSON_BYTES
from app.ml.inspection.report import build_report
from app.ml.inspection.shapley import Explainer
from app.ml.plan.model import Model
from app.serving.cache import LoadedModel
from app.serving.predictions import concatenate_rows
from app.tabular.options import ReadOptions
from app.tabular.rows.reader import Rows

_BODY_LIMIT = MAX_JSON_BYTES, "Explain fewer rows at a time."
_MAX_ROWS = 1000
_MAX_MICROSECONDS = 60e6
_MICROSECONDS_PER_CHUNK = 50_000

# A report stays for as long as its model is loaded.
_reports: WeakKeyDictionary[Model, bytes] = WeakKeyDictionary()


async def run_on_explainer_thread[T](state: AppState, work: Callable[[], T]) -> T:
    return await to_thread.run_sync(work, limiter=state.explainers)


async def explanation(
    state: AppState, ref: str, request: Request, options: ReadOptions | None
) -> bytes:
    loaded, raw = await predict.receive_request(
        state, ref, request.scope, request.receive, options, _BODY_LIMIT
    )
    explainer, rows = await run_on_explainer_thread(state, partial(_read, loaded, raw))
    size, parts = max(int(_MICROSECONDS_PER_CHUNK / explainer.cost), 1), []
    for first in range(0, len(rows.values), size):
        if first and await request.is_disconnected():
            raise ClientDisconnect
        explain = partial(explainer.explain, rows.values[first : first + size])
        parts.append(await run_on_explainer_thread(state, explain))
    model = loaded.model
    document = {
        "model_id": loaded.record.id,
        "version": loaded.record.version,
        "features": [field.name for field in model.fields],
        "predictions": model.decide(np.concatenate([part.outputs for part in parts])),
        "base_values": np.concatenate([part.base_values for part in parts]),
        "contributions": np.concatenate([part.contributions for part in parts]),
        "warnings": [warning.model_dump() for warning in rows.warnings],
    }
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)


async def report(state: AppState, loaded: LoadedModel) -> bytes:
    return _reports.get(loaded.model) or await run_on_explainer_thread(
        state, partial(_report_json, loaded)
    )


def _read(loaded: LoadedModel, raw: predict.RawRequest) -> tuple[Explainer, Rows]:
    rows = concatenate_rows(loaded.model, predict.read(loaded, raw)[0])
    loaded.model.check_exposure(rows.values)
    explainer = Explainer(loaded.model, rows.texts)
    limit = min(max(int(_MAX_MICROSECONDS / explainer.cost), 1), _MAX_ROWS)
    if len(rows.values) > limit:
        raise TooLargeError(
            "too_many_rows",
            f"This model explains up to {limit:,} rows at once, and this request has "
            f"{len(rows.values):,}. Send fewer at a time.",
        )
    return explainer, rows


def _report_json(loaded: LoadedModel) -> bytes:
    model, record = loaded.model, loaded.record
    # Another request may have built it while this one waited.
    if model not in _reports:
        built = build_report(record.id, model, record.summary.spec)
        _reports[model] = built.model_dump_json().encode()
    return _reports[model]
