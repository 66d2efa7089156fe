"""Real control groups, for a machine that lets its tests make them."""

import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.machine import lacking


@contextmanager
def cpu_cgroup(cores):
    """The prefix that runs a command in a group whose *parent* has this quota."""
    quota, name = round(cores * 100_000), f"covey-{uuid.uuid4().hex}"
    v1, v2 = Path("/sys/fs/cgroup/cpu"), Path("/sys/fs/cgroup")
    top, file = (v1, "cpu.cfs_quota_us") if v1.exists() else (v2, "cpu.max")
    with ExitStack() as stack:
        try:
            for group in (top / name, top / name / "inner"):
                group.mkdir()
                stack.callback(group.rmdir)
            with (top / name / file).open("r+") as limit:
                limit.write(str(quota))
        except OSError:
            lacking("the right to make a cgroup with a CPU quota")
        yield ("sh", "-c", 'echo $$ > "$0" && exec "$@"', group / "cgroup.procs")
