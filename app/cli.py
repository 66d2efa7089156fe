"""The server's subcommands. Each imports what it needs, so help is instant."""

import argparse
import atexit
import gc
import os
import shlex
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from covey import cli

if TYPE_CHECKING:
    from app.services.backups import Manifest
    from app.services.keys import Keys
    from app.settings import Settings

# Each flag sets the COVEY_* variable of the same name, which child processes inherit.
_FLAGS = {
    "host": "the address to listen on (127.0.0.1)",
    "port": "the port to listen on (8000)",
    "data_dir": "the folder for the database, files and first key (.covey)",
    "workers": "how many jobs run at once; 0 for none (2)",
    "processes": "how many processes answer HTTP (1)",
}
_DRAIN_S = 20

type _Command = Callable[[Settings, argparse.Namespace], None]


def main() -> None:
    cli.main(add_commands)


def _run(command: _Command, arguments: argparse.Namespace) -> None:
    for name in _FLAGS:
        if (value := getattr(arguments, name, None)) is not None:
            os.environ[f"COVEY_{name.upper()}"] = value
    # Imports make millions of lasting objects. Looking for garbage among them, then
    # and at the exit, would take two fifths of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Arrow's own allocator keeps what an upload's threads have freed.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # uvicorn raises the signal again once it has drained, and that is a clean end.
    is_daemon = command in (_serve, _work)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(
            number, lambda number, _: sys.exit(0 if is_daemon else 128 + number)
        )

    from pydantic import ValidationError

    from app.errors import CoveyError
    from app.runtime import logs
    from app.settings import Settings

    try:
        settings = Settings()
        logs.configure(settings.log_level)
        command(settings, arguments)
    except ValidationError as error:
        for problem in error.errors():
            names = [
                f"COVEY_{field}".upper() if error.title == "Settings" else f"--{field}"
                for field in problem["loc"][:1]
            ]
            message = problem["msg"].removeprefix("Value error, ")
            print("covey", *names, message, sep=": ", file=sys.stderr)
        sys.exit(2)
    except (CoveyError, OSError) as error:
        cause = getattr(error.__cause__, "orig", None)
        sys.exit(f"covey: {error}" + (f"\n{cause}" if cause else ""))


def add_commands(commands: cli.Commands) -> None:
    """The `covey` command finds this by its entry point."""

    def command(
        group: cli.Commands, name: str, run: _Command, *flags: str
    ) -> argparse.ArgumentParser:
        added = group.add_parser(name, help=run.__doc__, description=run.__doc__)
        added.set_defaults(run=partial(_run, run))
        for flag in ("data_dir", *flags):
            added.add_argument(f"--{flag.replace('_', '-')}", help=_FLAGS[flag])
        return added

    command(commands, "serve", _serve, "host", "port", "workers", "processes")
    command(commands, "worker", _work, "workers")
    command(commands, "compile", _compile)
    command(commands, "migrate", _migrate)
    command(commands, "backup", _back_up).add_argument("file", type=Path)
    command(commands, "restore", _restore).add_argument("file", type=Path)

    keys = commands.add_parser("keys", help="Manage API keys.")
    actions = keys.add_subparsers(required=True, metavar="ACTION")
    create = command(actions, "create", _create_key)
    create.add_argument("--name", default="unnamed", help="who or what the key is for")
    create.add_argument("--role", default="write", help="predict, read, write or admin")
    create.add_argument("--workspace", default="default")
    command(actions, "list", _list_keys)
    command(actions, "revoke", _revoke_key).add_argument("id")


def _serve(settings: Settings, arguments: argparse.Namespace) -> None:
    """Migrate the database, then answer requests and run jobs."""
    import uvicorn

    # A port that is taken is reported now, and not after the startup message.
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    socket.create_server((settings.host, settings.port), family=family).close()
    print("Starting.", flush=True)
    _compile(settings, arguments)
    gc.disable()  # The app turns it back on, once everything is imported.
    from app.jobs.worker.pool import WorkerPool
    from app.services.backend import Backend
    from app.services.keys import Keys

    with ExitStack() as stack:
        backend = stack.enter_context(closing(Backend.open(settings)))
        Keys(backend).ensure_first()
        if settings.processes > 1:
            # The jobs run under this process, and the HTTP processes only serve.
            pool = stack.enter_context(closing(WorkerPool(backend, settings.workers)))
            pool.start()
            gc.enable()
            metrics = stack.enter_context(backend.store.scratch.folder())
            os.environ.update(COVEY_WORKERS="0", COVEY_METRICS_DIR=str(metrics))
            while not pool.warmed:
                time.sleep(0.05)
        print(_startup_message(settings), flush=True)
        uvicorn.run(
            "app.main:app",
            host=settings.host,
            port=settings.port,
            workers=settings.processes,
            lifespan="on",
            http="app.api.connection:LimitedHttpProtocol",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            # Longer than load balancers keep idle connections, or they see resets.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=_DRAIN_S,
            timeout_worker_healthcheck=60,
        )


def _startup_message(settings: Settings) -> str:
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    if settings.api_key is not None:
        key = "Its admin key is the value of COVEY_API_KEY."
    elif settings.key_file.exists():
        key = (
            f"Get its key with: export KEY=$(cat {shlex.quote(str(settings.key_file))})"
        )
    else:
        key = "Make a key with: covey keys create --role admin"
    return f"Covey is at http://{host}:{settings.port}\n{key}"


def _work(settings: Settings, arguments: argparse.Namespace) -> None:
    """Run jobs, and answer no requests."""
    _compile(settings, arguments)
    from app.jobs.worker.pool import WorkerPool
    from app.services.backend import Backend

    with (
        closing(Backend.open(settings)) as backend,
        closing(WorkerPool(backend, settings.workers)) as pool,
    ):
        pool.start()
        print(f"Covey is running up to {settings.workers} jobs at once.", flush=True)
        while True:
            time.sleep(1)


def _compile(_: Settings, __: argparse.Namespace) -> None:
    """Compile the kernels now, which the first start does otherwise."""
    from app.ml import kernels
    from app.runtime.precompilation import compile_kernels

    compile_kernels(kernels, lambda line: print(line, flush=True))


def _migrate(settings: Settings, _: argparse.Namespace) -> None:
    """Bring the database up to date."""
    from app.services.backend import Backend

    Backend.open(settings).close()
    print("The database is up to date.")


def _back_up(settings: Settings, arguments: argparse.Namespace) -> None:
    """Copy the database and the stored files into one file. The service may run."""
    from app.services.backups import back_up

    _report("Backed up", back_up(settings, arguments.file))


def _restore(settings: Settings, arguments: argparse.Namespace) -> None:
    """Bring a backup back, into an empty database."""
    from app.services.backups import restore

    _report("Restored", restore(settings, arguments.file))


def _report(done: str, manifest: Manifest) -> None:
    print(f"{done} the database, with {len(manifest.folders):,} datasets and models.")
    if manifest.lost:
        sys.exit(f"covey: the store had lost files of: {', '.join(manifest.lost)}")


@contextmanager
def _keys(settings: Settings, *, may_create: bool = False) -> Iterator[Keys]:
    from app.services.backend import Backend
    from app.services.keys import Keys

    if not (may_create or settings.database_url or settings.database_file.exists()):
        sys.exit(f"covey: {settings.data_dir} holds no database. Check --data-dir.")
    with closing(Backend.open(settings)) as backend:
        yield Keys(backend)


def _create_key(settings: Settings, arguments: argparse.Namespace) -> None:
    """Make a key, and print its secret."""
    from app.db.keys import DEFAULT_WORKSPACE
    from app.services.keys import KeyRequest

    request = KeyRequest(
        name=arguments.name, role=arguments.role, workspace=arguments.workspace
    )
    with _keys(settings, may_create=True) as keys:
        key, secret = keys.create(DEFAULT_WORKSPACE, request)
    print(f"Made the {key.role} key {key.id}, shown only this once:", file=sys.stderr)
    print(secret)


def _list_keys(settings: Settings, _: argparse.Namespace) -> None:
    """Print each key's id, role, workspace and name."""
    from app.db.keys import DEFAULT_WORKSPACE
    from app.db.repository import PageRequest

    with _keys(settings) as keys:
        for key in keys.page(DEFAULT_WORKSPACE, PageRequest(limit=2**30)).items:
            print(key.id, key.role, key.workspace, repr(key.name), sep="\t")


def _revoke_key(settings: Settings, arguments: argparse.Namespace) -> None:
    """Revoke a key, by its id."""
    from app.db.keys import DEFAULT_WORKSPACE

    with _keys(settings) as keys:
        keys.revoke(DEFAULT_WORKSPACE, arguments.id)
