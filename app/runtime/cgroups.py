"""The limits that Linux's control groups, v1 or v2, put on a process.

A limit on any ancestor binds too, as systemd's on a slice or Kubernetes' on a pod.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_OWN = Path("/proc/self")


def memory_limits(process: Path = _OWN) -> Iterator[int]:
    """In bytes, one for each group that sets one."""
    for group in _groups(process, "memory"):
        for limit in _read(
            group / "memory.max", group / "memory.limit_in_bytes"
        ).split():
            if limit != "max":
                yield int(limit)


def cpu_quotas(process: Path = _OWN) -> Iterator[float]:
    """In cores, one for each group that sets one."""
    for group in _groups(process, "cpu"):
        names = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        match _read(*(group / name for name in names)).split():
            case [quota, period] if quota not in ("max", "-1"):
                yield int(quota) / int(period)


def _groups(process: Path, controller: str) -> Iterator[Path]:
    """The folders of the process's group and of its ancestors, as far as mounted."""
    for line in _read(process / "cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        is_v2 = not controllers
        if is_v2 or controller in controllers.split(","):
            for root, mount in _mounts(process, "cgroup2" if is_v2 else controller):
                # A container may be shown only its own part of the tree.
                for path in (Path(group), *Path(group).parents):
                    if path.is_relative_to(root):
                        yield mount / path.relative_to(root)


def _mounts(process: Path, kind: str) -> Iterator[tuple[str, Path]]:
    """Each mounted group and its folder. `kind` is "cgroup2", or a v1 controller."""
    for line in _read(process / "mountinfo").splitlines():
        place, _, filesystem = line.partition(" - ")
        match filesystem.split():
            case ["cgroup" | "cgroup2" as name, _, options]:
                if kind in (name, *options.split(",")):
                    # Here, unlike in the list of groups, a backslash is escaped.
                    root, mount = place.replace(r"\134", "\\").split()[3:5]
                    yield root, Path(mount)


def _read(*files: Path) -> str:
    """The lines of those that can be read. Off Linux, none can."""
    lines = []
    for file in files:
        with suppress(OSError):
            lines += file.read_text(errors="surrogateescape").splitlines()
    return "\n".join(lines)
