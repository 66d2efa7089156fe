"""An event as users see it, in a list or as the body of a webhook."""

from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, Field

from app.db import events
from app.db.events import EventRecord, EventType
from app.db.repository import Page, PageRequest
from app.services.backend import Backend


class Event(BaseModel):
    id: str
    type: EventType
    key_name: str | None = Field(
        description="The key that caused it. Null for what Covey noticed by itself, "
        "and for the command line."
    )
    data: dict[str, Any] = Field(description="Its fields depend on `type`.")
    created_at: datetime

    @classmethod
    def of(cls, record: EventRecord) -> Self:
        return cls(**vars(record))


def page_of_events(
    backend: Backend,
    workspace: str,
    request: PageRequest,
    *,
    type: EventType | None,
    model: str | None,
    as_admin: bool,
) -> Page[EventRecord]:
    with backend.database.reading() as connection:
        return events.page(
            connection, workspace, request, type=type, model=model, as_admin=as_admin
        )
