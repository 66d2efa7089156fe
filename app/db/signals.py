"""Tells every process on a database, at once, that something has changed.

Delivery is best effort: a signal can be lost, so every subscriber also polls.
"""

import errno
import logging
import os
import secrets
import select
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from sqlalchemy import Engine

from app.storage.privacy import make_private_folder

log = logging.getLogger(__name__)

# A topic is one of these, then optionally a colon and the id that it concerns.
CATALOG_CHANGED = "catalog"
JOB_QUEUED = "queued"
JOB_ENDED = "ended"
DELIVERY_QUEUED = "delivery"

_PAUSE_S = 0.25


class Channel(Protocol):
    """Carries short lines of text between processes."""

    def send(self, message: str) -> None: ...

    def receive(self, closed: threading.Event) -> Iterator[str]: ...


class Signals:
    """Publish and subscribe, within this process and over a `Channel` to others."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._sender = secrets.token_hex(8)
        self._listeners: dict[str, list[Callable[[str], None]]] = defaultdict(list)
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._relay, name="signals", daemon=True)

    def subscribe(self, name: str, listener: Callable[[str], None]) -> None:
        """`listener` gets the topic's id, on any thread, and must return at once."""
        self._listeners[name].append(listener)
        if self._thread.ident is None:
            self._thread.start()

    def publish(self, topics: list[str]) -> None:
        """Listeners in this process are called before this returns."""
        if not topics:
            return
        self._deliver(topics)
        try:
            self._channel.send(" ".join([self._sender, *topics]))
        except Exception as error:
            log.warning("A signal was lost: %s", error)

    def close(self) -> None:
        self._closed.set()
        if self._thread.ident is not None:
            self._thread.join(timeout=1)

    def _deliver(self, topics: list[str]) -> None:
        for topic in topics:
            name, _, subject = topic.partition(":")
            for listener in self._listeners[name]:
                listener(subject)

    def _relay(self) -> None:
        while not self._closed.is_set():
            try:
                for message in self._channel.receive(self._closed):
                    sender, *topics = message.split()
                    if sender != self._sender:
                        self._deliver(topics)
            except Exception as error:
                log.warning("Cannot receive signals; polling instead: %s", error)
                self._closed.wait(2)


class FifoChannel:
    """For SQLite, whose users share a machine: one named pipe for each listener."""

    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)
        self._own = self._folder / f"{secrets.token_hex(8)}.fifo"

    def send(self, message: str) -> None:
        for path in self._folder.glob("*.fifo"):
            if path == self._own:
                continue
            try:
                pipe = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
            except OSError as error:
                if error.errno == errno.ENXIO:  # Its reader has died.
                    path.unlink(missing_ok=True)
                continue
            with suppress(BlockingIOError, BrokenPipeError):
                os.write(pipe, f"{message}\n".encode())
            os.close(pipe)

    def receive(self, closed: threading.Event) -> Iterator[str]:
        # Senders delete a pipe that has no reader, so open it before naming it.
        temporary = self._own.with_suffix(".new")
        make_private_folder(self._folder)
        os.mkfifo(temporary)
        with temporary.open("r+b", buffering=0) as pipe:
            temporary.rename(self._own)
            poller = select.poll()
            poller.register(pipe, select.POLLIN)
            while not closed.is_set():
                if poller.poll(_PAUSE_S * 1000):
                    yield from pipe.read(2**16).decode().splitlines()
            self._own.unlink(missing_ok=True)


class PostgresChannel:
    """For Postgres: LISTEN and NOTIFY, on an engine that commits each statement."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def send(self, message: str) -> None:
        with self._engine.connect() as connection:
            connection.exec_driver_sql("SELECT pg_notify('covey', %s)", (message,))

    def receive(self, closed: threading.Event) -> Iterator[str]:
        with self._engine.connect() as connection:
            driver: Any = connection.connection.driver_connection
            # A pooler greets its clients with a made-up process id. It would leave our
            # LISTEN on a server connection that it then lends to others.
            backend = connection.exec_driver_sql("SELECT pg_backend_pid()").scalar()
            if backend == driver.info.backend_pid:
                connection.detach()  # It must not return to the pool while it listens.
                connection.exec_driver_sql("LISTEN covey")
                while not closed.is_set():
                    for notification in driver.notifies(timeout=_PAUSE_S):
                        yield notification.payload
                return
        log.info("The database is behind a pooler, so changes are found by polling.")
        closed.wait()
