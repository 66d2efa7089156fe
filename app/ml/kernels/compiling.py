"""How kernels are compiled, and the array types that they take.

A kernel's annotations are its Numba signature. So it is compiled, or read from the
cache, when its module is imported, and no call ever waits for the compiler.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast, get_args, get_type_hints

import numpy as np
from numba import config, njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from app.runtime.kernel_cache import cache_folder

config.CACHE_DIR = str(cache_folder(Path(__file__).parent))

_F = TypeVar("_F", bound=Callable[..., Any])


def _reads(dtype: Any, ndim: int = 1) -> Any:
    # Memory-mapped models are read-only, and writable arrays convert to this type.
    return types.Array(dtype, ndim, "C", readonly=True)


Floats = Annotated[NDArray[np.float64], _reads(types.float64)]
Floats2D = Annotated[NDArray[np.float64], _reads(types.float64, 2)]
Ints = Annotated[NDArray[np.int64], _reads(types.int64)]
Ints2D = Annotated[NDArray[np.int64], _reads(types.int64, 2)]
Codes = Annotated[NDArray[np.uint16], _reads(types.uint16)]
Codes2D = Annotated[NDArray[np.uint16], _reads(types.uint16, 2)]
Bytes2D = Annotated[NDArray[np.uint8], _reads(types.uint8, 2)]
Singles = Annotated[NDArray[np.float32], _reads(types.float32)]
Singles2D = Annotated[NDArray[np.float32], _reads(types.float32, 2)]
OutSingles2D = Annotated[NDArray[np.float32], types.float32[:, ::1]]
OutFloats2D = Annotated[NDArray[np.float64], types.float64[:, ::1]]
OutCodes2D = Annotated[NDArray[np.uint16], types.uint16[:, ::1]]

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
_OPTIONS = {"nogil": True, "error_model": "numpy"}

# Indexing with an unsigned number spares the check for a negative index.
ix: Callable[[Any], Any] = np.uintp


def kernel(function: _F) -> _F:
    """Compile an entry point, which Python calls and which releases the GIL."""
    hints = get_type_hints(function, include_extras=True)
    del hints["return"]
    signature = tuple(
        _SCALARS.get(hint) or get_args(hint)[1] for hint in hints.values()
    )
    return cast(_F, njit([signature], cache=True, **_OPTIONS)(function))


def step(function: _F) -> _F:
    """Compile a part of a kernel. It is inlined, and may not allocate.

    Without the runtime there is no counting of references to the arrays passed in,
    which otherwise costs more than a small tree node does.
    """
    return cast(_F, njit(forceinline=True, _nrt=False, **_OPTIONS)(function))


def summing_step(function: _F) -> _F:
    """A `step` whose sums may be reordered, so that they run in vector registers."""
    options = {"fastmath": {"reassoc", "nsz"}, **_OPTIONS}
    return cast(_F, njit(forceinline=True, _nrt=False, **options)(function))


def stage(function: _F) -> _F:
    """Compile a part of a kernel that is long enough to be called, and may allocate."""
    options = {"fastmath": {"reassoc", "nsz", "arcp", "contract"}, **_OPTIONS}
    return cast(_F, njit(**options)(function))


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
