"""Making, listing and deleting webhooks."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import AnyHttpUrl, Field, UrlConstraints, field_validator

from app.db import webhooks
from app.db.database import Connection
from app.db.events import EventType
from app.db.idempotency import IdempotentRequest
from app.db.repository import Page, PageRequest, now
from app.db.webhooks import DeliveryRecord, DeliveryStatus, WebhookRecord
from app.errors import InvalidInputError
from app.ids import new_id
from app.limits import MAX_URL_LENGTH, MAX_WEBHOOKS
from app.services.backend import Backend
from app.spec.base import Strict
from app.spec.values import Items
from app.webhooks.addresses import REFUSAL, is_plainly_refused
from app.webhooks.sending import new_secret


class WebhookRequest(Strict):
    # Parsed as browsers do, so that 0x7f.1 and the like become plain addresses.
    url: Annotated[AnyHttpUrl, UrlConstraints(max_length=MAX_URL_LENGTH)]
    types: Items[EventType] | None = Field(
        default=None,
        min_length=1,
        description="The types of event to send; by default all.",
    )

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: AnyHttpUrl) -> AnyHttpUrl:
        if url.username or url.password:
            raise ValueError(
                "It cannot hold a user or password. The signature tells who is calling"
            )
        if url.port == 0:
            raise ValueError("Its port cannot be 0")
        return url


@dataclass(frozen=True)
class Webhooks:
    backend: Backend

    def create(
        self,
        workspace: str,
        request: WebhookRequest,
        idempotent: IdempotentRequest | None = None,
    ) -> WebhookRecord:
        host = (request.url.host or "").strip("[]")
        if is_plainly_refused(host, self.backend.settings.webhook_allow):
            raise InvalidInputError("address_not_allowed", REFUSAL, ("url",))
        webhook = WebhookRecord(
            id=new_id("whk"),
            workspace=workspace,
            created_at=now(),
            url=str(request.url),
            types=[*dict.fromkeys(request.types or ())] or None,
            secret=new_secret(),
        )

        def add(connection: Connection) -> WebhookRecord:
            if webhooks.count(connection, workspace) >= MAX_WEBHOOKS:
                detail = f"A workspace may have {MAX_WEBHOOKS} webhooks. Delete one."
                raise InvalidInputError("too_many_webhooks", detail)
            webhooks.add(connection, webhook)
            return webhook

        return self.backend.create_once(workspace, idempotent, webhooks.get, add)

    def get(self, workspace: str, webhook_id: str) -> WebhookRecord:
        with self.backend.database.reading() as connection:
            return webhooks.get(connection, workspace, webhook_id)

    def page(self, workspace: str, request: PageRequest) -> Page[WebhookRecord]:
        with self.backend.database.reading() as connection:
            return webhooks.page(connection, workspace, request)

    def deliveries(
        self,
        workspace: str,
        webhook_id: str,
        request: PageRequest,
        status: DeliveryStatus | None = None,
    ) -> Page[DeliveryRecord]:
        with self.backend.database.reading() as connection:
            webhook = webhooks.get(connection, workspace, webhook_id)
            return webhooks.page_of_deliveries(connection, webhook, request, status)

    def delete(self, workspace: str, webhook_id: str) -> None:
        with self.backend.database.writing(workspace) as connection:
            webhooks.delete(connection, webhooks.get(connection, workspace, webhook_id))
