"""Runs numbered cases. A seed and a number give the same requests every time."""

from collections.abc import Iterable, Iterator
from random import Random

from benchmarks.fuzz.cases import KINDS, ROTATION
from benchmarks.fuzz.session import FuzzError, Session
from benchmarks.harness import Server


def failures(
    server: Server, session: Session, seed: int, cases: Iterable[int]
) -> Iterator[str]:
    """A line for each case that fails. The server's death ends the run."""
    log_start = server.log_file.stat().st_size
    for case in cases:
        session.kind, fault = ROTATION[case % len(ROTATION)], ""
        try:
            KINDS[session.kind](session, Random(f"{seed}/{case}"))
        except FuzzError as error:
            fault = str(error)
        except Exception as error:  # Not the server's fault, but a long run goes on.
            fault = f"The case could not be made: {error!r}"
        # A fault in monitoring fails no request, and shows only in the log.
        with server.log_file.open("rb") as log:
            log.seek(log_start)
            if b"Could not count" in log.read():
                fault += " Its predictions could not be counted."
            log_start = log.tell()
        code = server.process.poll()
        if code is not None:
            fault += f" The server ended with code {code}."
        if fault:
            replay = f"python -m benchmarks.fuzz --seed {seed} --case {case}"
            yield f"{replay}  # {session.kind}: {fault}"
        if code is not None:
            return
