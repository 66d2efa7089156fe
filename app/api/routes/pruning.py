"""/v1/prune"""

from app.api.access import CurrentRequest, guarded_router
from app.services.pruning import Pruned, PruneRequest, Pruning

router = guarded_router("models")


@router.post("/v1/prune")
def prune(context: CurrentRequest, body: PruneRequest) -> Pruned:
    """List, or delete, the old versions, datasets and jobs that nothing needs.

    An alias needs its version, its trial and the version that a rollback would return
    to. A version that stays needs its dataset and its training job.
    """
    backend = context.state.backend
    return Pruning(backend, context.workspace, context.key_name).prune(body)
