"""Explanations, reports, analyses and bootstrap estimates."""

from typing import Annotated

from fastapi import Body, Response

from app.api import explaining
from app.api.access import CurrentCall, IdempotencyKey, guarded_router, needs
from app.api.formats import JSON
from app.api.openapi import rows_body
from app.api.routes.models import Ref
from app.api.schemas import Job
from app.ml.inspection.report_schema import Report
from app.ml.inspection.requests import AnalysisRequest, BootstrapRequest
from app.ml.inspection.results import BootstrapEstimate, Explanation
from app.ml.uncertainty.bootstrap import estimate_column

router = guarded_router("insights")


@router.post(
    "/v1/models/{ref}/explain",
    response_model=Explanation,
    openapi_extra=needs("predict") | rows_body("PredictRequest"),
)
async def explain(call: CurrentCall, ref: Ref) -> Response:
    """Each column's share of each row's prediction. The body is as for `predict`."""
    body = await explaining.explanation(call.runtime, ref, call.request)
    return Response(body, media_type=JSON)


@router.get("/v1/models/{ref}/report", response_model=Report)
async def get_report(call: CurrentCall, ref: Ref) -> Response:
    """Members, error by ensemble size, importances, and charts of held-out rows."""
    loaded = await call.runtime.lookups.model(call.workspace, ref)
    return Response(await explaining.report(call.runtime, loaded), media_type=JSON)


@router.post("/v1/models/{ref}/analyses", status_code=202)
def create_analysis(
    call: CurrentCall,
    ref: Ref,
    body: Annotated[AnalysisRequest, Body()],
    key: IdempotencyKey = None,
) -> Job:
    """Start an analysis. The job's `kind`, and its result's, is the `type` given."""
    idempotent = call.idempotent(key, body)
    return Job.of(
        call.runtime.submissions.analyse(call.workspace, ref, body, idempotent)
    )


@router.post("/v1/datasets/{id}/bootstrap")
async def bootstrap_column(
    call: CurrentCall, id: str, body: BootstrapRequest
) -> BootstrapEstimate:
    """A column's mean, median or standard deviation, and how uncertain it is."""
    runtime = call.runtime

    def estimate() -> BootstrapEstimate:
        dataset = runtime.datasets.get(call.workspace, id)
        with dataset.files.table(runtime.backend.store) as table:
            return estimate_column(table, body)

    return await explaining.in_turn(runtime, estimate)
