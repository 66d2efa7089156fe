"""Runs a client's command, and turns however it ends into words and an exit code."""

import io
import os
import signal
import sys
import warnings
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from covey.cli.output import say
from covey.errors import CoveyError, CoveyWarning, JobError, UnreachableError

if TYPE_CHECKING:
    from covey.client import Client

type Command = Callable[[Client, Namespace], None]

# argparse has 2, for a mistake in the command line.
_FAILED, _UNREACHABLE, _NOT_ALLOWED, _CLOSED_PIPE = 1, 3, 4, 141
_PATHS = {"file", "output", "data_dir"}


def run(command: Command, arguments: Namespace) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    warnings.simplefilter("ignore" if arguments.quiet else "always", CoveyWarning)
    warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
    signal.signal(signal.SIGTERM, _interrupt)
    for name in vars(arguments).keys() - _PATHS:
        setattr(arguments, name, _decoded(getattr(arguments, name)))
    if arguments.data_dir:
        os.environ["COVEY_DATA_DIR"] = arguments.data_dir
    try:
        from covey.client import Client

        with Client(
            arguments.url, progress=False if arguments.quiet else None
        ) as covey:
            command(covey, arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python would complain when it flushes at the exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_CLOSED_PIPE)
    except KeyboardInterrupt as interrupt:
        _end("Interrupted.", interrupt, 128 + (interrupt.args or [signal.SIGINT])[0])
    except JobError as error:
        _end(f"{error.job_id}: {error}", error, _FAILED)
    except UnreachableError as error:
        _end(str(error), error, _UNREACHABLE)
    except CoveyError as error:
        is_key = error.status in (401, 403) or error.code in ("no_key", "invalid_key")
        _end(str(error), error, _NOT_ALLOWED if is_key else _FAILED)
    except OSError as error:
        named = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        _end(named, error, _FAILED)


def _decoded(value: object) -> object:
    """An argument's bytes that the locale could not decode are taken for UTF-8."""
    if isinstance(value, list | tuple):
        return [_decoded(each) for each in value]
    if isinstance(value, dict):
        return {_decoded(name): _decoded(each) for name, each in value.items()}
    if isinstance(value, str):
        with suppress(UnicodeEncodeError):
            return value.encode(errors="surrogateescape").decode(errors="replace")
    return value


def _interrupt(number: int, _: object) -> None:
    raise KeyboardInterrupt(number)


def _end(message: str, cause: BaseException, code: int) -> None:
    say(" ".join([message, *getattr(cause, "__notes__", ())]))
    sys.exit(code)
