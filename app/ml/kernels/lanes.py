"""Vector instructions over several features of one row.

Numba cannot tell that the arrays never overlap, so it would not vectorise loops
this short. Numba's cache does not notice edits here.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

ROW, GROUP = 16, 4  # how many codes each of the two functions takes at once

_CODE, _NUMBER = ir.IntType(16), ir.DoubleType()


class _Vectors:
    """Reads and writes `width` items of an intrinsic's array arguments."""

    def __init__(
        self, width: int, context: Any, builder: Any, signature: Any, args: Any
    ):
        self._width, self._context, self._builder = width, context, builder
        self._arguments = list(zip(signature.args, args, strict=True))

    def load(self, array: int, at: Any, item: Any = _CODE) -> Any:
        kind = ir.VectorType(item, self._width)
        return self._builder.load(self._address(array, at, kind), typ=kind, align=2)

    def store(self, array: int, at: Any, vector: Any) -> None:
        self._builder.store(vector, self._address(array, at, vector.type), align=2)

    def _address(self, array: int, at: Any, kind: Any) -> Any:
        array_type, value = self._arguments[array]
        data = self._context.make_array(array_type)(
            self._context, self._builder, value
        ).data
        at = ir.IntType(64)(at) if isinstance(at, int) else at
        return self._builder.bitcast(self._builder.gep(data, [at]), kind.as_pointer())


def _widen_ranges(context: Any, codes: Any, at: Any, ranges: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vectors = _Vectors(ROW, context, builder, signature, args)
        row = vectors.load(0, args[1])
        known = builder.sub(row, ir.Constant(row.type, [1] * ROW))
        for place, (new, better) in enumerate([(row, "<"), (row, ">"), (known, "<")]):
            old = vectors.load(2, place * ROW)
            kept = builder.select(builder.icmp_unsigned(better, new, old), new, old)
            vectors.store(2, place * ROW, kept)

    return types.void(codes, types.int64, ranges), generate


def _add_if_left(
    context: Any,
    codes: Any,
    at: Any,
    cuts: Any,
    lane: Any,
    sums: Any,
    to: Any,
    value: Any,
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vectors = _Vectors(GROUP, context, builder, signature, args)
        _, at, _, lane, _, to, value = args
        shifted = builder.sub(vectors.load(0, at), vectors.load(2, lane))
        limits = vectors.load(2, builder.add(lane, lane.type(ROW)))
        old = vectors.load(4, to, _NUMBER)
        zeros = values = ir.Constant(old.type, [0.0] * GROUP)
        for place in range(GROUP):
            values = builder.insert_element(values, value, ir.IntType(32)(place))
        left = builder.select(
            builder.icmp_unsigned("<=", shifted, limits), values, zeros
        )
        vectors.store(4, to, builder.fadd(old, left))

    whole = types.int64
    return types.void(codes, whole, cuts, whole, sums, whole, types.float64), generate


# widen_ranges(codes, at, ranges): the three ROWs of `ranges` come to hold each lane's
# lowest code, its highest, and one less than its lowest that is not 0.
widen_ranges: Callable[..., None] = intrinsic(_widen_ranges)
# add_if_left(codes, at, cuts, lane, sums, to, value): for k below GROUP, add `value` to
# sums[to + k] if codes[at + k] - cuts[lane + k] <= cuts[ROW + lane + k], without sign.
add_if_left: Callable[..., None] = intrinsic(_add_if_left)
