"""Sends the deliveries that are due, in the background of each HTTP process."""

import logging
import threading
from concurrent.futures import Future
from time import monotonic

from app.db import outbox
from app.db.outbox import DeliveryAttempt
from app.db.signals import DELIVERY_QUEUED
from app.errors import CoveyError
from app.services.backend import Backend
from app.services.events import Event
from app.webhooks.sending import Reply, send

log = logging.getLogger(__name__)

_POLL_S = 1
_EXPIRE_EVERY_S = 60
# What a lease has beyond the attempt's own time, for recording the reply.
_LEASE_MARGIN_S = 5
_MOST_AT_ONCE = 200
# Keeps a transaction short, since on SQLite requests that write wait behind it.
_CLAIMED_AT_ONCE = 20
_STOP_S = 5
_INTERRUPTED = Reply(error="The server stopped before there was an answer.")


class Dispatcher:
    """Each attempt has a thread, and one other thread does all the queries.

    So however many receivers there are, requests lose only one database connection.
    """

    def __init__(self, backend: Backend) -> None:
        self._database, self._settings = backend.database, backend.settings
        self._running: dict[Future[Reply], DeliveryAttempt] = {}
        self._expire_at = monotonic()
        self._wake, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="webhooks", daemon=True)

    def start(self) -> None:
        self._database.signals.subscribe(DELIVERY_QUEUED, lambda _: self._wake.set())
        self._thread.start()

    def close(self) -> None:
        """Unanswered attempts count as failed, so none has to wait for its lease."""
        self._stopping.set()
        self._wake.set()
        self._thread.join(_STOP_S)

    def _run(self) -> None:
        while True:
            self._wake.clear()
            stopping = self._stopping.is_set()
            try:
                self._record_replies(stopping)
                if not stopping:
                    self._start_attempts()
                    self._expire()
            except CoveyError as error:
                log.warning("Webhooks are waiting for the database: %s", error)
            except Exception:
                log.exception("Could not deliver webhooks")
            if stopping:
                return
            self._wake.wait(_POLL_S)

    def _record_replies(self, stopping: bool) -> None:
        for future in [each for each in self._running if stopping or each.done()]:
            reply = future.result() if future.done() else _INTERRUPTED
            # If this fails, the lease runs out and the event is sent again.
            attempt = self._running.pop(future)
            with self._database.writing() as connection:
                outbox.finish(connection, attempt, reply)
            if not reply.is_success:
                about = {"webhook_id": attempt.webhook.id, **vars(reply)}
                log.info("A webhook's attempt failed", extra=about)

    def _start_attempts(self) -> None:
        room = min(_MOST_AT_ONCE - len(self._running), _CLAIMED_AT_ONCE)
        with self._database.reading() as connection:
            if not (room and outbox.has_work(connection)):
                return
        lease_s = self._settings.webhook_timeout_s + _LEASE_MARGIN_S
        with self._database.writing() as connection:
            attempts = outbox.claim(connection, lease_s, room)
        for attempt in attempts:
            future: Future[Reply] = Future()
            threading.Thread(
                target=self._send, args=(attempt, future), name="webhook", daemon=True
            ).start()
            self._running[future] = attempt
        if len(attempts) == room:
            self._wake.set()

    def _send(self, attempt: DeliveryAttempt, future: Future[Reply]) -> None:
        webhook, event = attempt.webhook, attempt.event
        try:
            body = Event.of(event).model_dump_json().encode()
            reply = send(webhook.url, webhook.secret, event.id, body, self._settings)
        except Exception:
            log.exception("Could not send an event", extra={"webhook_id": webhook.id})
            reply = Reply(error="The event could not be sent. See the server's log.")
        future.set_result(reply)
        self._wake.set()

    def _expire(self) -> None:
        if monotonic() >= self._expire_at:
            self._expire_at = monotonic() + _EXPIRE_EVERY_S
            with self._database.writing() as connection:
                if outbox.expire(connection):
                    self._expire_at = monotonic()
