"""/v1/events"""

from typing import Annotated

from fastapi import Query

from app.api.access import CurrentRequest, guarded_router
from app.api.schemas import Listing, Paging
from app.db.events import ADMIN_TYPES, EventType
from app.services.events import Event, page_of_events

router = guarded_router("events")


class EventList(Listing):
    items: list[Event]


@router.get("/v1/events")
def list_events(
    context: CurrentRequest,
    paging: Paging,
    type: EventType | None = None,
    model: Annotated[str | None, Query(description="A model's name.")] = None,
) -> EventList:
    """What has happened in the workspace, newest first. Only admins see `key.*`."""
    caller = context.request.scope["caller"]
    if type in ADMIN_TYPES:
        caller.require("admin")
    page = page_of_events(
        context.state.backend,
        context.workspace,
        paging,
        type=type,
        model=model,
        as_admin=caller.role == "admin",
    )
    return EventList(
        items=list(map(Event.of, page.items)), next_cursor=page.next_cursor
    )
