"""The child process: it answers each pickled call with its pickled result or error."""

import multiprocessing
import os
import pickle
import shutil
import signal
import socket
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path
from typing import Any

from app.errors import CoveyError
from app.runtime import logs
from app.runtime.memory import prefer_for_oom_kill
from app.settings import Settings
from app.storage.connect import open_store
from app.storage.store import Store

_streams: list[Iterator[bytes]] = []  # The one under way, if any.


def main(connection: socket.socket, settings: Settings, temporary: Path) -> None:
    # A group of its own lets the parent kill whatever this process has started.
    # Not a session: Linux may give each of those as much CPU time as the whole server.
    os.setpgid(0, 0)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # A terminal may stop it for logging.
    # A stop signal may be sent to every process, while requests have yet to finish.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    prefer_for_oom_kill()
    with suppress(OSError):  # Most calls need no room on the disk.
        temporary.mkdir(0o700)
        tempfile.tempdir = str(temporary)
    threading.Thread(target=_end_with_parent, args=(temporary,), daemon=True).start()
    logs.configure(settings.log_level)
    store = open_store(settings)
    with suppress(EOFError, OSError), connection.makefile("rwb") as stream:
        send(stream, None)
        while True:
            send(stream, _outcome(store, *pickle.load(stream)))
    shutil.rmtree(temporary, ignore_errors=True)


def send(stream: BufferedIOBase, message: object) -> None:
    """Large bytes are written as they are, without a copy or the GIL."""
    pickle.dump(message, stream, protocol=5)
    stream.flush()


def start_stream(
    store: Store, function: Callable[..., Iterator[bytes]], arguments: tuple[Any, ...]
) -> None:
    _streams[:] = [function(store, *arguments)]


def next_piece(_: Store) -> bytes | None:
    return next(_streams[0], None)


def _outcome(
    store: Store, function: Callable[..., Any], arguments: tuple[Any, ...]
) -> tuple[Any, BaseException | None]:
    try:
        return function(store, *arguments), None
    except (CoveyError, OSError) as error:
        return None, error
    except MemoryError:
        return None, MemoryError()
    except Exception:
        return None, RuntimeError(traceback.format_exc())


def _end_with_parent(temporary: Path) -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    shutil.rmtree(temporary, ignore_errors=True)
    os.killpg(0, signal.SIGKILL)
