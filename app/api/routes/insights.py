"""Explanations, reports, analyses and bootstrap estimates."""

from typing import Annotated

from fastapi import Body, Response

from app.api import explanations
from app.api.access import CurrentRequest, IdempotencyKey, guarded_router, requires_role
from app.api.formats import JSON
from app.api.openapi import rows_body
from app.api.read_options import QueryOptions
from app.api.routes.jobs import submit
from app.api.routes.models import Ref
from app.api.schemas import Job
from app.ml.inspection.report_schema import Report
from app.ml.inspection.requests import AnalysisRequest
from app.ml.inspection.results import Explanation
from app.ml.uncertainty.bootstrap import (
    BootstrapEstimate,
    BootstrapRequest,
)

router = guarded_router("insights")


@router.post(
    "/v1/models/{ref}/explain",
    response_model=Explanation,
    openapi_extra=requires_role("predict") | rows_body("PredictRequest"),
)
async def explain(context: CurrentRequest, ref: Ref, options: QueryOptions) -> Response:
    """Each column's share of each row's prediction. The body is as for `predict`."""
    body = await explanations.explanation(context, ref, options)
    return Response(body, media_type=JSON)


@router.get("/v1/models/{ref}/report", response_model=Report)
async def get_report(context: CurrentRequest, ref: Ref) -> Response:
    """Members, error by ensemble size, importances, and charts of held-out rows."""
    return Response(await explanations.report(context, ref), media_type=JSON)


@router.post("/v1/models/{ref}/analyses", status_code=202)
async def create_analysis(
    context: CurrentRequest,
    ref: Ref,
    body: Annotated[AnalysisRequest, Body()],
    key: IdempotencyKey = None,
) -> Job:
    """Start an analysis. The job's `kind`, and its result's, is the `type` given."""
    return await submit(
        context,
        lambda submissions: submissions.analyse(
            context.workspace, ref, body, context.idempotent(key, body)
        ),
    )


@router.post("/v1/datasets/{id}/bootstrap")
async def bootstrap_column(
    context: CurrentRequest, id: str, body: BootstrapRequest
) -> BootstrapEstimate:
    """A column's mean, median or standard deviation, and how uncertain it is."""
    state = context.state
    return await context.run(
        state.limiters.analyses,
        lambda isolate: state.datasets.bootstrap(context.workspace, id, body, isolate),
    )
