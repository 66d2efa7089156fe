"""Spares Numba the machine code that nobody runs.

Numba generates machine code for every function that it compiles: each step, and each
of its own helpers. But a kernel links in their LLVM IR, and runs only its own code.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core.codegen import JITCodeLibrary, JITCPUCodegen
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

# How mangled names start.
_PYTHON_WRAPPER, _OUR_FUNCTION = "_ZN7cpython", "_ZN3app"


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """Numba's own builds a pass manager for each mere declaration too."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        """Numba's helpers are optimised in their callers. So could our steps be, but
        forests then take a fifth longer to grow."""
        if self._has(_PYTHON_WRAPPER) or self._has(_OUR_FUNCTION):
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        is_from_cache = self._object_caching_enabled and self._compiled_object
        if is_from_cache or self._has(_PYTHON_WRAPPER):
            super()._finalize_final_module()
        self._finalized = True

    def _has(self, prefix: str) -> bool:
        return any(f.name.startswith(prefix) for f in self._final_module.functions)


class _Codegen(JITCPUCodegen):  # type: ignore[misc]
    _library_class = _Library

    def set_env(self, name: str, environment: Any) -> None:
        if self._engine.is_symbol_defined(name):
            super().set_env(name, environment)


@contextmanager
def entry_points_only() -> Iterator[None]:
    """Within this, only a function that Python can call gets machine code."""
    with global_compiler_lock:
        rtsys.initialize(cpu_target.target_context)
        codegen = cpu_target.target_context.codegen()
        original, codegen.__class__ = codegen.__class__, _Codegen
        was_collecting = gc.isenabled()
        gc.disable()  # The compiler makes millions of objects, and keeps most of them.
        try:
            yield
        finally:
            codegen.__class__ = original
            if was_collecting:
                gc.enable()
