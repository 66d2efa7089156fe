"""How kernels are compiled.

A kernel's annotations are its Numba signature. So it is compiled, or read from the
cache, when its module is imported, and no call ever waits for the compiler.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, cast, get_args, get_type_hints

import numpy as np
from numba import config, from_dtype, njit, types
from numba.extending import intrinsic, register_jitable

from app.ml.kernels.code_generation import entry_points_only
from app.runtime.kernel_cache import cache_folder, exclusive_lock

_CACHE = cache_folder(Path(__file__).parent)
# Numba's cache cannot tell checked code from unchecked. Each has its own locks, too.
_CACHE = _CACHE / "boundscheck" if config.BOUNDSCHECK else _CACHE
_CACHE.mkdir(exist_ok=True)
config.CACHE_DIR = str(_CACHE)

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}

# Indexing with an unsigned number spares the check for a negative index.
ix: Callable[[Any], Any] = np.uintp


def _numba_type(hint: Any) -> Any:
    if hint in _SCALARS:
        return _SCALARS[hint]
    if hasattr(hint, "_fields"):  # A named tuple. Its arrays must be just as declared.
        fields = get_type_hints(hint, include_extras=True).values()
        return types.BaseTuple.from_types([*map(_numba_type, fields)], hint)
    # Memory-mapped models are read-only, and writable arrays convert to that type.
    dtype, ndim, writable = get_args(hint)[1]
    return types.Array(from_dtype(np.dtype(dtype)), ndim, "C", readonly=not writable)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile an entry point, which Python calls and which releases the GIL."""
    hints = get_type_hints(function, include_extras=True)
    del hints["return"]
    signature = tuple(map(_numba_type, hints.values()))
    # Of processes that start together, one compiles and the others read its result.
    lock = _CACHE / f"{function.__module__}.{function.__name__}.lock"
    with exclusive_lock(lock), entry_points_only():
        return cast(F, njit([signature], cache=True, nogil=True, **_OPTIONS)(function))


def _part[F: Callable[..., Any]](function: F, **options: Any) -> F:
    """Compiled only into kernels. Python still sees the plain function."""
    return cast(F, register_jitable(**_OPTIONS, **options)(function))


def step[F: Callable[..., Any]](function: F) -> F:
    """Compile a part of a kernel. It is inlined, and may not allocate.

    Without the runtime there is no counting of references to the arrays passed in,
    which otherwise costs more than a small tree node does.
    """
    return _part(function, forceinline=True, _nrt=False)


def summing_step[F: Callable[..., Any]](function: F) -> F:
    """A `step` whose sums may be reordered, so that they run in vector registers."""
    return _part(function, forceinline=True, _nrt=False, fastmath={"reassoc", "nsz"})


def stage[F: Callable[..., Any]](function: F) -> F:
    """Compile a part of a kernel that is long enough to be called, and may allocate."""
    return _part(function, fastmath={"reassoc", "nsz", "arcp", "contract"})


def subroutine[F: Callable[..., Any]](function: F) -> F:
    """A part of a kernel that has many callers: compiled once, and may not allocate."""
    # An option that is not given is inherited from the caller, which may be a step.
    return _part(function, forceinline=False, _nrt=False)


def _lowest_bit(context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(types.boolean, True))

    return types.int64(types.int64), generate


# The position of the lowest set bit of a word that is not zero: one instruction.
lowest_bit: Callable[[int], int] = intrinsic(_lowest_bit)


def _bit_count(context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), generate


bit_count: Callable[[int], int] = intrinsic(_bit_count)
