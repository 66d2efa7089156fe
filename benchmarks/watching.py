"""Watching processes while they work."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import psutil

MEGABYTE = 10**6


@contextmanager
def sampling(measure: Callable[[], float], pause: float) -> Iterator[list[float]]:
    """Call `measure` again and again on another thread, while the block runs."""
    samples: list[float] = []
    done = threading.Event()

    def sample() -> None:
        while not done.wait(pause):
            samples.append(measure())

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()


def largest_megabytes(processes: Sequence[psutil.Process]) -> float:
    sizes = [0]
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            sizes.append(process.memory_info().rss)
    return max(sizes) / MEGABYTE


def eventually[Result](condition: Callable[[], Result], seconds: float = 60) -> Result:
    """What `condition` gives, as soon as that is true."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"It did not happen in {seconds} s.")
        time.sleep(0.05)
    return result
