"""Names for NumPy arrays by their type and number of dimensions.

Each also carries the layout that `kernels.compiling` turns into a Numba signature.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray


class Layout(NamedTuple):
    """A C-contiguous array, which a kernel may only read unless it is `writable`."""

    dtype: DTypeLike
    ndim: int = 1
    writable: bool = False


Floats = Annotated[NDArray[np.float64], Layout("float64")]
Floats2D = Annotated[NDArray[np.float64], Layout("float64", 2)]
Singles = Annotated[NDArray[np.float32], Layout("float32")]
Singles2D = Annotated[NDArray[np.float32], Layout("float32", 2)]
Ints = Annotated[NDArray[np.int64], Layout("int64")]
Ints2D = Annotated[NDArray[np.int64], Layout("int64", 2)]
Int32s = Annotated[NDArray[np.int32], Layout("int32")]
Codes = Annotated[NDArray[np.uint16], Layout("uint16")]
Codes2D = Annotated[NDArray[np.uint16], Layout("uint16", 2)]
Bytes2D = Annotated[NDArray[np.uint8], Layout("uint8", 2)]
Bools = Annotated[NDArray[np.bool_], Layout("bool_")]
Bools2D = Annotated[NDArray[np.bool_], Layout("bool_", 2)]
OutInts = Annotated[NDArray[np.int64], Layout("int64", writable=True)]
OutInts2D = Annotated[NDArray[np.int64], Layout("int64", 2, writable=True)]
OutBytes = Annotated[NDArray[np.uint8], Layout("uint8", writable=True)]
OutBytes2D = Annotated[NDArray[np.uint8], Layout("uint8", 2, writable=True)]
OutCodes = Annotated[NDArray[np.uint16], Layout("uint16", writable=True)]
OutFloats = Annotated[NDArray[np.float64], Layout("float64", writable=True)]
OutSingles2D = Annotated[NDArray[np.float32], Layout("float32", 2, writable=True)]
OutFloats2D = Annotated[NDArray[np.float64], Layout("float64", 2, writable=True)]
OutCodes2D = Annotated[NDArray[np.uint16], Layout("uint16", 2, writable=True)]
