"""/v1/models"""

from typing import Annotated

from fastapi import Path, Query, Response

from app.api import predict as prediction
from app.api import request_rows
from app.api.access import (
    CurrentRequest,
    IdempotencyKey,
    RequestContext,
    guarded_router,
    requires_role,
)
from app.api.formats import TABLE_WRITERS
from app.api.openapi import BINARY, rows_body
from app.api.read_options import QueryOptions
from app.api.routes.jobs import submit
from app.api.schemas import Job, Model, ModelList, Paging, Prediction, Searching
from app.services.descriptions import DescriptionRequest
from app.services.job_requests import BatchPredictionRequest
from app.tabular.options import ReadOptions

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
    context: RequestContext,
    ref: str,
    reader: request_rows.RequestParser,
    level: float | None = None,
    options: ReadOptions | None = None,
) -> Response:
    request = context.request
    headers, body = await prediction.answer(
        context.state, ref, request.scope, request.receive, reader, level, options
    )
    response = Response(body)
    response.raw_headers += headers
    return response


@router.get("/v1/models")
def list_models(
    context: CurrentRequest,
    paging: Paging,
    search: Searching,
    name: str | None = None,
    dataset_id: str | None = None,
    alias: Annotated[
        str | None, Query(description="Such as `production`, or `latest`.")
    ] = None,
) -> ModelList:
    """The workspace's models, newest first."""
    page = context.state.models.page(
        context.workspace,
        paging,
        name=name,
        dataset_id=dataset_id,
        alias=alias,
        search=search,
    )
    return ModelList(
        items=list(map(Model.of, page.items)), next_cursor=page.next_cursor
    )


@router.delete("/v1/models", status_code=204)
def delete_models(context: CurrentRequest, name: str) -> None:
    """Delete all versions of a name, unless it has an alias or a job needs one."""
    context.state.models.delete_name(context.workspace, name, context.key_name)


@router.get("/v1/models/{ref}", openapi_extra=requires_role("predict"))
def get_model(context: CurrentRequest, ref: Ref) -> Model:
    """A model's resolved spec, features and metrics."""
    return Model.of(context.state.models.get(context.workspace, ref))


@router.patch("/v1/models/{ref}")
def describe_model(
    context: CurrentRequest, ref: Ref, body: DescriptionRequest
) -> Model:
    """Set a version's description or tags."""
    return Model.of(context.state.models.describe(context.workspace, ref, body))


@router.delete("/v1/models/{ref}", status_code=204)
def delete_model(context: CurrentRequest, ref: Ref) -> None:
    """Delete a model, unless an alias has it or an unfinished job needs it."""
    context.state.models.delete(context.workspace, ref, context.key_name)


@router.post(
    "/v1/models/{ref}/predict",
    response_model=Prediction,
    responses={200: {"content": {t: {"schema": BINARY} for t in TABLE_WRITERS}}},
    openapi_extra=requires_role("predict") | rows_body("PredictRequest"),
)
async def predict(
    context: CurrentRequest, ref: Ref, options: QueryOptions, interval: Level = None
) -> Response:
    """Score rows sent as JSON or as a table. `Accept` may ask for a table back.

    Columns are matched by name. Every row needs every feature of the model, and any
    other column is ignored.
    """
    return await respond(context, ref, request_rows.read, interval, options)


@router.post("/v1/models/{ref}/batch-predictions", status_code=202)
async def create_batch_prediction(
    context: CurrentRequest,
    ref: Ref,
    body: BatchPredictionRequest,
    key: IdempotencyKey = None,
) -> Job:
    """Score a dataset into a new one, with `prediction` and `probability_LABEL`."""
    return await submit(
        context,
        lambda submissions: submissions.predict_batch(
            context.workspace, ref, body, context.idempotent(key, body)
        ),
    )
