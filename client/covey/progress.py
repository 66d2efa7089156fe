"""A progress bar on standard error, for whoever is there to see it."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

# Takes how much is done so far, and a word on the present step.
type Report = Callable[[float, str], None]

_SHARE = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}{postfix}"


def is_watched() -> bool:
    """Whether this is a terminal or a notebook."""
    return "ipykernel" in sys.modules or (bool(sys.stderr) and sys.stderr.isatty())


@contextmanager
def progress(shown: bool, title: str, total: float) -> Iterator[Report]:
    """Work of under half a second shows nothing, and a bar goes once it is done."""
    if not shown:
        yield lambda done, step: None
        return
    from tqdm import tqdm

    look: dict[str, Any] = {"bar_format": _SHARE, "leave": False, "delay": 0.5}
    with tqdm(desc=title, total=total, miniters=0, **look, **_size()) as bar:

        def report(done: float, step: str) -> None:
            bar.set_postfix_str(step, refresh=False)
            bar.update(done - bar.n)

        yield report


def _size() -> dict[str, Any]:
    """tqdm draws nothing on a terminal that reports no size, as a container's may."""
    with suppress(OSError, ValueError):
        if os.get_terminal_size(sys.stderr.fileno()).columns:
            return {"dynamic_ncols": True}
    return {"ncols": 80, "nrows": 24}
