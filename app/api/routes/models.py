"""/v1/models"""

from typing import Annotated

from fastapi import Path, Query, Response

from app.api import predict as prediction
from app.api.access import Call, CurrentCall, IdempotencyKey, guarded_router, needs
from app.api.formats import TABLE_WRITERS
from app.api.openapi import BINARY, rows_body
from app.api.schemas import Job, Model, ModelList, Paging, Prediction
from app.services.names import Alias
from app.services.submissions import BatchPredictionRequest

router = guarded_router("models")

Ref = Annotated[
    str,
    Path(
        description="A model's id, `name@3`, `name@latest` or `name@ALIAS`. A bare "
        "name means `name@production`."
    ),
]
Level = Annotated[
    float | None,
    Query(
        gt=0,
        lt=1,
        description="Adds `lower` and `upper`, or `sets` of labels, that hold the "
        "truth for this share of rows.",
    ),
]


async def respond(
    call: Call, ref: str, reader: prediction.Reader, level: float | None = None
) -> Response:
    request = call.request
    headers, body = await prediction.answer(
        call.runtime, ref, request.scope, request.receive, reader, level
    )
    response = Response(body)
    response.raw_headers += headers
    return response


@router.get("/v1/models")
def list_models(
    call: CurrentCall,
    paging: Paging,
    name: str | None = None,
    dataset_id: str | None = None,
) -> ModelList:
    """The workspace's models, newest first."""
    models = call.runtime.models
    page = models.page(call.workspace, paging, name=name, dataset_id=dataset_id)
    return ModelList(
        items=list(map(Model.of, page.items)), next_cursor=page.next_cursor
    )


@router.get("/v1/models/{ref}", openapi_extra=needs("predict"))
def get_model(call: CurrentCall, ref: Ref) -> Model:
    """A model's resolved spec, features and metrics."""
    return Model.of(call.runtime.models.get(call.workspace, ref))


@router.delete("/v1/models/{ref}", status_code=204)
def delete_model(call: CurrentCall, ref: Ref) -> None:
    """Delete a model, unless it has an alias or an unfinished job needs it."""
    call.runtime.models.delete(call.workspace, ref)


@router.put("/v1/models/{ref}/aliases/{alias}")
def set_alias(call: CurrentCall, ref: Ref, alias: Alias) -> Model:
    """Point `name@alias` at this version."""
    return Model.of(call.runtime.models.set_alias(call.workspace, ref, alias))


@router.delete("/v1/models/{ref}/aliases/{alias}", status_code=204)
def delete_alias(call: CurrentCall, ref: Ref, alias: str) -> None:
    """Take an alias from this version."""
    call.runtime.models.remove_alias(call.workspace, ref, alias)


@router.post(
    "/v1/models/{ref}/predict",
    response_model=Prediction,
    responses={200: {"content": {t: {"schema": BINARY} for t in TABLE_WRITERS}}},
    openapi_extra=needs("predict") | rows_body("PredictRequest"),
)
async def predict(call: CurrentCall, ref: Ref, interval: Level = None) -> Response:
    """Score rows sent as JSON or as a table. `Accept` may ask for a table back.

    Columns are matched by name. Every row needs every feature of the model, and any
    other column is ignored.
    """
    return await respond(call, ref, prediction.read, interval)


@router.post("/v1/models/{ref}/batch-predictions", status_code=202)
def create_batch_prediction(
    call: CurrentCall,
    ref: Ref,
    body: BatchPredictionRequest,
    key: IdempotencyKey = None,
) -> Job:
    """Score a dataset into a new one, with `prediction` and `probability_LABEL`."""
    submissions = call.runtime.submissions
    idempotent = call.idempotent(key, body)
    return Job.of(submissions.predict_batch(call.workspace, ref, body, idempotent))
