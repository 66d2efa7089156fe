"""/v1/keys"""

from app.api.access import CurrentCall, IdempotencyKey, guarded_router, needs
from app.api.schemas import Key, KeyList, NewKey, Paging
from app.services.keys import KeyRequest

router = guarded_router("keys")


@router.post("/v1/keys", status_code=201, openapi_extra=needs("admin"))
def create_key(
    call: CurrentCall, body: KeyRequest, key: IdempotencyKey = None
) -> NewKey:
    """Make an API key. Its secret is shown this once."""
    idempotent = call.idempotent(key, body)
    record, secret = call.runtime.keys.create(call.workspace, body, idempotent)
    return NewKey(**vars(record), key=secret)


@router.get("/v1/keys", openapi_extra=needs("admin"))
def list_keys(call: CurrentCall, paging: Paging) -> KeyList:
    """The workspace's keys. Admins of `default` see those of every workspace."""
    page = call.runtime.keys.page(call.workspace, paging)
    items = [Key(**vars(record)) for record in page.items]
    return KeyList(items=items, next_cursor=page.next_cursor)


@router.delete("/v1/keys/{id}", status_code=204, openapi_extra=needs("admin"))
def revoke_key(call: CurrentCall, id: str) -> None:
    """Revoke a key. Every replica refuses it within two seconds."""
    call.runtime.keys.revoke(call.workspace, id)
