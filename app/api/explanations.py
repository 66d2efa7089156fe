"""Answers requests for explanations and reports, which child processes work out."""

from weakref import WeakKeyDictionary

import numpy as np
import orjson

from app.api import request_rows
from app.api.access import RequestContext
from app.db.models import ModelRecord
from app.errors import TooLargeError
from app.limits import MAX_JSON_BYTES
from app.ml.inspection.report import build_report
from app.ml.inspection.shapley import Explainer
from app.ml.plan.model import Model
from app.serving.cache import LoadedModel, load_in_child
from app.serving.predictions import concatenate_rows
from app.storage.store import Store
from app.tabular.options import ReadOptions

_BODY_LIMIT = MAX_JSON_BYTES, "Explain fewer rows at a time."
_MAX_ROWS = 1000
_MAX_MICROSECONDS = 60e6

# A report stays for as long as its model is loaded.
_reports: WeakKeyDictionary[Model, bytes] = WeakKeyDictionary()


async def explanation(
    context: RequestContext, ref: str, options: ReadOptions | None
) -> bytes:
    state = context.state
    loaded = await state.lookups.model(context.workspace, ref)
    raw = await context.receive_rows(options, _BODY_LIMIT)

    async def explain(loaded: LoadedModel) -> bytes:
        return await context.run(
            state.limiters.analyses,
            lambda isolate: isolate(_explain, loaded.record, raw),
            answer_bytes=len,
        )

    return await state.lookups.using_file(ref, loaded, explain)


async def report(context: RequestContext, ref: str) -> bytes:
    state = context.state

    async def build(loaded: LoadedModel) -> bytes:
        if loaded.model not in _reports:
            _reports[loaded.model] = await context.run(
                state.limiters.analyses, lambda isolate: isolate(_report, loaded.record)
            )
        return _reports[loaded.model]

    loaded = await state.lookups.model(context.workspace, ref)
    return await state.lookups.using_file(ref, loaded, build)


def _explain(store: Store, record: ModelRecord, raw: request_rows.RawRequest) -> bytes:
    loaded = load_in_child(store, record)
    model, rows = (
        loaded.model,
        concatenate_rows(loaded, request_rows.read(loaded, raw)[0]),
    )
    model.check_exposure(rows.values)
    explainer = Explainer(model, rows.texts)
    limit = min(max(int(_MAX_MICROSECONDS / explainer.cost), 1), _MAX_ROWS)
    if len(rows.values) > limit:
        raise TooLargeError(
            "too_many_rows",
            f"This model explains up to {limit:,} rows at once, and this request has "
            f"{len(rows.values):,}. Send fewer at a time.",
        )
    explained = explainer.explain(rows.values)
    document = {
        "model_id": record.id,
        "version": record.version,
        "features": [field.name for field in model.fields],
        "predictions": model.decide(explained.outputs),
        "base_values": np.ascontiguousarray(explained.base_values),
        "contributions": np.ascontiguousarray(explained.contributions),
        "warnings": [warning.model_dump() for warning in rows.warnings],
    }
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)


def _report(store: Store, record: ModelRecord) -> bytes:
    model = load_in_child(store, record).model
    return (
        build_report(record.id, model, record.summary.spec).model_dump_json().encode()
    )
