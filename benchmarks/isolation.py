"""One workspace's predictions, while another sends each of `abuses` over and over."""

import argparse
import multiprocessing
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection

import numpy as np
import psutil

from benchmarks import abuses
from benchmarks.data import heading, row
from benchmarks.harness import Client, Server
from benchmarks.watching import MEGABYTE, sampling

_PAUSE_S = 0.005
# The usual limit of a shell or a service, with no higher one to go to.
FEW_FILES = ("prlimit", "--nofile=1024")


def repeat(
    prepare: Callable[[Client], abuses.Abuse], url: str, key: str, pipe: Connection
) -> None:
    """In a process of its own, so that the prober waits for no GIL."""
    with Client(url, key) as covey:
        send, outcomes = prepare(covey), Counter[int | str]()
        pipe.send("ready")
        while not pipe.poll():
            outcomes += send()
        pipe.send(outcomes)


def idle(_: Client) -> abuses.Abuse:
    """Nothing"""
    return lambda: time.sleep(1) or Counter()


def megabytes(server: Server) -> float:
    """Of the server and all its children, without shared files."""
    total = 0
    for process in server.processes():
        with suppress(psutil.NoSuchProcess):
            memory = process.memory_info()
            total += memory.rss - memory.shared
    return total / MEGABYTE


def probe_ms(covey: Client, url: str, seconds: float) -> list[float]:
    times, end = [], time.perf_counter() + seconds
    while time.perf_counter() < end:
        time.sleep(_PAUSE_S)
        started = time.perf_counter()
        covey.call("POST", url, {"rows": [{"x": 1}]})
        times.append((time.perf_counter() - started) * 1e3)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=12, help="for each abuse")
    parser.add_argument("names", nargs="*")
    arguments = parser.parse_args()
    heading("Abuse", "Its outcomes", "p50, ms", "p99", "Slowest", "Added memory, MB")
    with Server(prefix=FEW_FILES) as server, server.client() as covey:
        url = abuses.predict_url(covey)
        request = {"name": "other", "role": "write", "workspace": "other"}
        key = covey.call("POST", "/v1/keys", request)["key"]
        at_rest = megabytes(server)
        for prepare in (idle, *abuses.ABUSES):
            if arguments.names and prepare.__name__ not in arguments.names:
                continue
            pipe, other_end = multiprocessing.Pipe()
            sender = multiprocessing.Process(
                target=repeat, args=(prepare, server.url, key, other_end)
            )
            sender.start()
            other_end.close()
            pipe.recv()
            with sampling(lambda: megabytes(server), 0.2) as memory:
                times = probe_ms(covey, url, arguments.seconds)
            pipe.send("stop")
            outcomes = ", ".join(f"{n} x {what}" for what, n in pipe.recv().items())
            sender.join()
            figures = (f"{ms:.1f}" for ms in np.quantile(times, [0.5, 0.99, 1]))
            row(prepare.__doc__, outcomes, *figures, f"{max(memory) - at_rest:,.0f}")


if __name__ == "__main__":
    main()
