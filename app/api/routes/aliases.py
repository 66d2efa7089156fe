"""A model's aliases, their trials and their rollbacks."""

from functools import partial
from typing import Annotated

from fastapi import Body, Path

from app.api.access import (
    CurrentRequest,
    IdempotencyKey,
    RequestContext,
    guarded_router,
)
from app.api.routes.models import Ref
from app.api.schemas import AliasList, AliasState, Model
from app.services.names import Alias
from app.services.rollouts import AliasRequest, Rollouts

router = guarded_router("models")


@router.get("/v1/models/{ref}/aliases")
def list_aliases(context: CurrentRequest, ref: Ref) -> AliasList:
    """The aliases of all versions of this model's name, in one page."""
    items = [AliasState(**vars(each)) for each in _rollouts(context).list_aliases(ref)]
    return AliasList(items=items, next_cursor=None)


@router.put("/v1/models/{ref}/aliases/{alias}")
async def set_alias(
    context: CurrentRequest,
    ref: Ref,
    alias: Alias,
    body: Annotated[AliasRequest | None, Body()] = None,
) -> Model:
    """Point `name@alias` at this version, or try the version out under that alias.

    One that would break the alias's callers is a 409 `incompatible_model`.
    """
    work = partial(_rollouts(context).set_alias, ref, alias, body or AliasRequest())
    return Model.of(await context.run(context.state.limiters.quick_tasks, work))


@router.delete("/v1/models/{ref}/aliases/{alias}", status_code=204)
def delete_alias(context: CurrentRequest, ref: Ref, alias: str) -> None:
    """Take an alias from this version, or end its trial under that alias."""
    _rollouts(context).remove_alias(ref, alias)


@router.post("/v1/models/{ref}/rollback")
def roll_back(
    context: CurrentRequest,
    ref: Annotated[str, Path(description="`name@ALIAS`, or a name for production.")],
    key: IdempotencyKey = None,
) -> Model:
    """End the alias's trial, or else undo its last move. Gives the version that serves.

    Each call goes further back, so send an `Idempotency-Key` if you may retry.
    """
    return Model.of(_rollouts(context).roll_back(ref, context.idempotent(key)))


def _rollouts(context: RequestContext) -> Rollouts:
    return Rollouts(context.state.backend, context.workspace, context.key_name)
