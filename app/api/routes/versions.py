"""/v1/models/{ref}/versions"""

from functools import partial

from app.api.access import CurrentRequest, IdempotencyKey, guarded_router
from app.api.routes.models import Ref
from app.api.schemas import Model
from app.services.versions import VersionRequest, Versions

router = guarded_router("models")


@router.post("/v1/models/{ref}/versions", status_code=201)
async def create_version(
    context: CurrentRequest, ref: Ref, body: VersionRequest, key: IdempotencyKey = None
) -> Model:
    """The next version: the same fit with another threshold. Nothing is trained."""
    state, workspace = context.state, context.workspace
    versions, idempotent = Versions(state.backend), context.idempotent(key, body)
    queries = state.limiters.queries
    if earlier := await context.run(
        queries, lambda _: versions.replay(workspace, idempotent)
    ):
        return Model.of(earlier)
    source = await context.run(queries, lambda _: state.models.get(workspace, ref))
    created = await context.run(
        state.limiters.analyses,
        partial(versions.add, source, body, idempotent),
        extra_bytes=source.artifact.size_bytes,
    )
    return Model.of(created)
