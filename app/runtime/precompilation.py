"""Fills the kernel cache before it is needed, with a process on each core.

Importing a module compiles its kernels, so each process imports the modules that it is
sent. That is only for speed: a kernel that is not in the cache is compiled on import.
"""

import hashlib
import os
import queue
import subprocess
import sys
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

from app.runtime.kernel_cache import cache_folder, exclusive_lock

# One large module takes as long as all the small ones, so more would only use memory.
_MOST_PROCESSES = 4
_IMPORTER = """
import importlib, os, sys
for name in sys.stdin:
    importlib.import_module(name.strip())
    os.write(1, b"\\n")
"""


def compile_kernels(package: ModuleType, report: Callable[[str], None]) -> None:
    """Compile the kernels of `package`, unless that is done, and report progress."""
    folder = Path(package.__path__[0])
    complete = cache_folder(folder) / f"complete-{_target_digest(folder)}"
    if complete.exists():
        return
    report("Compiling Covey's kernels, which later starts need not do.")
    with exclusive_lock(complete.with_suffix(".lock")):
        if complete.exists():  # Another process held the lock.
            return
        names = [f"{package.__name__}.{name}" for name in _kernel_modules(folder)]
        with closing(_import_in_parallel(names)) as imported:
            for count, name in enumerate(imported, 1):
                short_name = name.removeprefix(f"{package.__name__}.")
                report(f"  {count} of {len(names)}: {short_name}")
        complete.touch()


def _target_digest(folder: Path) -> str:
    """Of what Numba's cache depends on, other than the source."""
    from llvmlite import binding

    cpu = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    options = sorted(
        (name, value)
        for name, value in os.environ.items()
        if name.startswith("NUMBA_") and name != "NUMBA_CACHE_DIR"
    )
    target = (folder, sys.version_info[:2], version("numba"), cpu, options)
    return hashlib.sha256(repr(target).encode()).hexdigest()[:16]


def _kernel_modules(folder: Path) -> list[str]:
    """The modules that define a kernel, longest first by the size of their source."""

    def size(module: Path) -> int:
        # A subpackage's other modules hold the steps of its kernels.
        files = [module] if module.parent == folder else module.parent.rglob("*.py")
        return sum(file.stat().st_size for file in files)

    modules = [m for m in folder.rglob("*.py") if b"\n@kernel" in m.read_bytes()]
    return [
        ".".join(module.relative_to(folder).with_suffix("").parts)
        for module in sorted(modules, key=size, reverse=True)
    ]


def _import_in_parallel(names: list[str]) -> Generator[str]:
    """Import the modules in other processes, and yield each name once that is done."""
    from app.runtime.resource_limits import usable_cores

    count = min(usable_cores(), _MOST_PROCESSES)
    idle: queue.SimpleQueue[subprocess.Popen[bytes]] = queue.SimpleQueue()

    def import_in_idle_process(name: str) -> bool:
        process = idle.get()
        try:
            return _ask_to_import(process, name)
        finally:
            idle.put(process)

    # The processes are killed first, which frees the threads that wait for them.
    with ThreadPoolExecutor(count) as threads, ExitStack() as stack:
        for _ in range(count):
            process = stack.enter_context(_start_importer())
            stack.callback(process.kill)
            idle.put(process)
        futures = {threads.submit(import_in_idle_process, n): n for n in names}
        for future in as_completed(futures):
            if not future.result():
                # If the module is at fault, and not the process, this raises its error.
                import_module(futures[future])
            yield futures[future]


def _start_importer() -> subprocess.Popen[bytes]:
    """It ends with its input, so it outlives a killed parent by one module at most."""
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _IMPORTER],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
    )


def _ask_to_import(process: subprocess.Popen[bytes], name: str) -> bool:
    """False if the process has ended."""
    assert process.stdin is not None
    assert process.stdout is not None
    try:
        process.stdin.write(f"{name}\n".encode())
        return bool(process.stdout.readline())
    except OSError, ValueError:  # The pipe is broken, or closed.
        return False
