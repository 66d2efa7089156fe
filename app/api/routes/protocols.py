"""/v2, which is the Open Inference Protocol; and MLflow's invocations."""

import asyncio
from importlib.metadata import version as installed_version
from typing import Annotated

from fastapi import Path, Request, Response

from app.api import invocations, open_inference
from app.api.access import CurrentRequest, guarded_router, requires_role
from app.api.formats import JSON
from app.api.openapi import request_body, rows_body, schema_ref
from app.api.protocol_schemas import (
    InferResponse,
    Invocation,
    ModelMetadata,
    ModelReady,
    ServerLive,
    ServerMetadata,
    ServerReady,
)
from app.api.read_options import QueryOptions
from app.api.routes.models import Ref, respond
from app.api.routes.operations import check_readiness

router = guarded_router("protocols")

NameInPath = Annotated[str, Path(description="A model's name.")]
VersionInPath = Annotated[
    str, Path(description="A version's number, `latest` or an alias.")
]

_MODEL = "/v2/models/{ref}"
_VERSION = "/v2/models/{name}/versions/{version}"
_INFER = requires_role("predict") | request_body({JSON: schema_ref("InferRequest")})


@router.get("/v2", openapi_extra=requires_role("predict"))
async def get_server_metadata() -> ServerMetadata:
    """The server's name, its version and the extensions that it supports."""
    return ServerMetadata(
        name="covey",
        version=installed_version("covey"),
        extensions=["binary_tensor_data"],
    )


@router.get("/v2/health/live", openapi_extra=requires_role("public"))
async def check_server_live() -> ServerLive:
    """Whether the process is alive."""
    return ServerLive(live=True)


@router.get("/v2/health/ready", openapi_extra=requires_role("public"))
def check_server_ready(request: Request) -> ServerReady:
    """Succeeds when /readyz does."""
    check_readiness(request)
    return ServerReady(live=True, ready=True)


@router.get(_MODEL, openapi_extra=requires_role("predict"))
async def get_model_metadata(context: CurrentRequest, ref: Ref) -> ModelMetadata:
    """A model's input and output tensors, and the newest versions of its name."""
    loaded = await context.state.lookups.model(context.workspace, ref)
    versions = await asyncio.to_thread(
        context.state.models.versions, context.workspace, loaded.record.name
    )
    return ModelMetadata(
        name=loaded.record.name,
        versions=list(map(str, versions)),
        platform="covey_plan",
        inputs=open_inference.describe_inputs(loaded),
        outputs=open_inference.describe_outputs(loaded),
    )


@router.get(_VERSION, openapi_extra=requires_role("predict"))
async def get_version_metadata(
    context: CurrentRequest, name: NameInPath, version: VersionInPath
) -> ModelMetadata:
    """One version's input and output tensors."""
    return await get_model_metadata(context, f"{name}@{version}")


@router.get(f"{_MODEL}/ready", openapi_extra=requires_role("predict"))
async def check_model_ready(context: CurrentRequest, ref: Ref) -> ModelReady:
    """Load a model, and answer once it can predict."""
    loaded = await context.state.lookups.model(context.workspace, ref)
    return ModelReady(name=loaded.record.name, ready=True)


@router.get(f"{_VERSION}/ready", openapi_extra=requires_role("predict"))
async def check_version_ready(
    context: CurrentRequest, name: NameInPath, version: VersionInPath
) -> ModelReady:
    """Load one version, and answer once it can predict."""
    return await check_model_ready(context, f"{name}@{version}")


@router.post(f"{_MODEL}/infer", response_model=InferResponse, openapi_extra=_INFER)
async def infer(context: CurrentRequest, ref: Ref) -> Response:
    """Score tensors. Gives `predict`, and any `predict_proba` or `quantile_values`."""
    return await respond(context, ref, open_inference.read)


@router.post(f"{_VERSION}/infer", response_model=InferResponse, openapi_extra=_INFER)
async def infer_with_version(
    context: CurrentRequest, name: NameInPath, version: VersionInPath
) -> Response:
    """Score tensors with one version."""
    return await infer(context, f"{name}@{version}")


@router.post(
    "/v1/models/{ref}/invocations",
    response_model=Invocation,
    openapi_extra=requires_role("predict") | rows_body("InvocationRequest"),
)
async def invoke(context: CurrentRequest, ref: Ref, options: QueryOptions) -> Response:
    """Score a body that was written for MLflow's scoring server."""
    return await respond(context, ref, invocations.read, options=options)
