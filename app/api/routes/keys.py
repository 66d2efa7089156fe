"""/v1/keys"""

from app.api.access import CurrentRequest, IdempotencyKey, guarded_router, requires_role
from app.api.schemas import CurrentKey, Key, KeyList, NewKey, Paging
from app.services.keys import KeyRequest

router = guarded_router("keys")


@router.post("/v1/keys", status_code=201, openapi_extra=requires_role("admin"))
def create_key(
    context: CurrentRequest, body: KeyRequest, key: IdempotencyKey = None
) -> NewKey:
    """Make an API key. Its secret is shown this once."""
    idempotent = context.idempotent(key, body)
    record, secret = context.state.keys.create(
        context.workspace, body, idempotent, context.key_name
    )
    return NewKey(**vars(record), key=secret)


@router.get("/v1/keys", openapi_extra=requires_role("admin"))
def list_keys(context: CurrentRequest, paging: Paging) -> KeyList:
    """The workspace's keys. Admins of `default` see those of every workspace."""
    page = context.state.keys.page(context.workspace, paging)
    items = [Key(**vars(record)) for record in page.items]
    return KeyList(items=items, next_cursor=page.next_cursor)


@router.get("/v1/keys/current", openapi_extra=requires_role("predict"))
async def get_current_key(context: CurrentRequest) -> CurrentKey:
    """The name, role and workspace of the key that asks."""
    role = context.request.scope["caller"].role
    return CurrentKey(name=context.key_name, role=role, workspace=context.workspace)


@router.delete("/v1/keys/{id}", status_code=204, openapi_extra=requires_role("admin"))
def revoke_key(context: CurrentRequest, id: str) -> None:
    """Revoke a key. Every replica refuses it within two seconds."""
    context.state.keys.revoke(context.workspace, id, context.key_name)
