"""Limits on ancestors. The memory's are in folders laid out as the kernel does."""

import subprocess
import sys

import pytest

from app.runtime import cgroups
from app.runtime.resource_limits import ResourceLimits, request_memory_bytes
from app.settings import Settings
from tests.support.cgroups import cpu_cgroup

GIGABYTE = 2**30
SERVICE = r"system.slice/my\x2dcovey.service"


@pytest.fixture
def process(tmp_path):
    """Lays out /proc/self and /sys/fs/cgroup. A mount is (root, folder, filesystem)."""

    def lay_out(groups, mounts, files):
        table = ["22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw"] + [
            f"36 27 0:32 {root} {tmp_path / folder} rw,nosuid shared:9 - {filesystem}"
            for root, folder, filesystem in mounts
        ]
        own = {"cgroup": "\n".join(groups), "mountinfo": "\n".join(table)}
        for name, text in (files | own).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        return tmp_path

    return lay_out


def limits(process):
    return [*cgroups.memory_limits(process)], [*cgroups.cpu_quotas(process)]


def test_v2_limits_are_found_on_a_service_and_on_its_slice(process):
    files = {
        f"v2/{SERVICE}/memory.max": "max",
        f"v2/{SERVICE}/cpu.max": "150000 100000",
        "v2/system.slice/memory.max": GIGABYTE,
        "v2/system.slice/cpu.max": "max 100000",
        "v2/user.slice/memory.max": 4096,
    }
    mounts = [("/", "v2", "cgroup2 cgroup2 rw,nsdelegate")]
    assert limits(process([f"0::/{SERVICE}"], mounts, files)) == ([GIGABYTE], [1.5])


def test_v1_limits_are_found_in_each_controller_s_own_tree(process):
    groups = ["5:cpuset:/", "4:memory:/a/b", "3:cpu,cpuacct:/c/d", "0::/"]
    mounts = [
        ("/", "memory", "cgroup cgroup rw,memory"),
        ("/", "cpu,cpuacct", "cgroup cgroup rw,cpu,cpuacct"),
        ("/", "unified", "cgroup2 cgroup2 rw"),
    ]
    files = {
        "memory/a/b/memory.limit_in_bytes": (unlimited := 2**63 - 4096),
        "memory/a/memory.limit_in_bytes": GIGABYTE,
        "cpu,cpuacct/c/d/cpu.cfs_quota_us": -1,
        "cpu,cpuacct/c/d/cpu.cfs_period_us": 100_000,
        "cpu,cpuacct/c/cpu.cfs_quota_us": 25_000,
        "cpu,cpuacct/c/cpu.cfs_period_us": 50_000,
    }
    assert limits(process(groups, mounts, files)) == ([unlimited, GIGABYTE], [0.5])


@pytest.mark.parametrize(
    ("group", "root"), [("/", "/"), (r"/pods/a\x2db", r"/pods/a\134x2db")]
)
def test_a_container_s_group_is_at_the_top_of_its_mount(process, group, root):
    mounts, files = [(root, "v2", "cgroup2 cgroup rw")], {"v2/memory.max": GIGABYTE}
    assert limits(process([f"0::{group}"], mounts, files)) == ([GIGABYTE], [])


def test_a_system_without_cgroups_has_no_limits(tmp_path):
    assert limits(tmp_path) == ([], [])


def test_jobs_and_requests_get_shares_of_the_lowest_memory_limit(monkeypatch):
    monkeypatch.setattr(cgroups, "memory_limits", lambda: [2**63, GIGABYTE])
    assert ResourceLimits.of(Settings()).memory_bytes == 0.75 * GIGABYTE
    assert request_memory_bytes(Settings()) == GIGABYTE // 3


def test_a_real_quota_on_a_parent_group_sets_a_job_s_threads():
    code = (
        "from app.runtime.resource_limits import ResourceLimits, Settings\n"
        "print(ResourceLimits.of(Settings()).threads)"
    )
    with cpu_cgroup(cores=0.9) as prefix:
        assert subprocess.check_output([*prefix, sys.executable, "-c", code]) == b"1\n"
