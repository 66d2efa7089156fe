"""/v1/webhooks"""

from datetime import UTC, datetime
from typing import Self

from pydantic import BaseModel, Field

from app.api.access import CurrentRequest, IdempotencyKey, guarded_router, requires_role
from app.api.schemas import Listing, Paging
from app.db.events import EventType
from app.db.webhooks import DeliveryRecord, DeliveryStatus
from app.services.webhooks import WebhookRequest, Webhooks

router = guarded_router("events")

_ADMIN = requires_role("admin")


class Webhook(BaseModel):
    id: str
    url: str
    types: list[EventType] | None = Field(description="Null for every type.")
    created_at: datetime


class NewWebhook(Webhook):
    secret: str = Field(description="For verifying signatures. No GET shows it.")


class WebhookList(Listing):
    items: list[Webhook]


class Delivery(BaseModel):
    """One event on its way to one webhook."""

    id: str
    event_id: str
    event_type: EventType
    status: DeliveryStatus
    attempts: int
    last_attempt_at: datetime | None
    last_status_code: int | None
    last_error: str | None = Field(description="Why there was no status code.")
    next_attempt_at: datetime | None = Field(description="The earliest, if pending.")
    created_at: datetime

    @classmethod
    def of(cls, record: DeliveryRecord) -> Self:
        due = None if record.due is None else datetime.fromtimestamp(record.due, UTC)
        return cls(**vars(record), next_attempt_at=due)


class DeliveryList(Listing):
    items: list[Delivery]


@router.post("/v1/webhooks", status_code=201, openapi_extra=_ADMIN)
def create_webhook(
    context: CurrentRequest, body: WebhookRequest, key: IdempotencyKey = None
) -> NewWebhook:
    """Have each later event posted to `url`, signed by the Standard Webhooks scheme."""
    webhooks = Webhooks(context.state.backend)
    record = webhooks.create(context.workspace, body, context.idempotent(key, body))
    return NewWebhook(**vars(record))


@router.get("/v1/webhooks", openapi_extra=_ADMIN)
def list_webhooks(context: CurrentRequest, paging: Paging) -> WebhookList:
    """The workspace's webhooks, newest first."""
    page = Webhooks(context.state.backend).page(context.workspace, paging)
    items = [Webhook(**vars(record)) for record in page.items]
    return WebhookList(items=items, next_cursor=page.next_cursor)


@router.get("/v1/webhooks/{id}", openapi_extra=_ADMIN)
def get_webhook(context: CurrentRequest, id: str) -> Webhook:
    """A webhook's URL and types."""
    return Webhook(**vars(Webhooks(context.state.backend).get(context.workspace, id)))


@router.delete("/v1/webhooks/{id}", status_code=204, openapi_extra=_ADMIN)
def delete_webhook(context: CurrentRequest, id: str) -> None:
    """Delete a webhook and its deliveries, including those that are pending."""
    Webhooks(context.state.backend).delete(context.workspace, id)


@router.get("/v1/webhooks/{id}/deliveries", openapi_extra=_ADMIN)
def list_deliveries(
    context: CurrentRequest,
    id: str,
    paging: Paging,
    status: DeliveryStatus | None = None,
) -> DeliveryList:
    """How each event of the last 30 days has fared, newest first."""
    webhooks = Webhooks(context.state.backend)
    page = webhooks.deliveries(context.workspace, id, paging, status)
    items = list(map(Delivery.of, page.items))
    return DeliveryList(items=items, next_cursor=page.next_cursor)
