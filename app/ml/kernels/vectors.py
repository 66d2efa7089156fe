"""Sixteen numbers as one value, which LLVM keeps in the CPU's vector registers.

Numba would not vectorise loops this short by itself. In compiled code, vectors take
`+ - * /`, comparisons, `&`, `min` and `max`, and a plain number beside a vector
stands for sixteen of itself. Integers have no sign, and wrap around.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_model,
    type_callable,
)

LANES = 16

type Vector = Any


class _Type(types.Type):  # type: ignore[misc]
    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"Vector({item})")


@register_model(_Type)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Type) -> None:
        item = manager.lookup(kind.item).get_value_type()
        super().__init__(manager, kind, ir.VectorType(item, LANES))


_MASK = _Type(types.boolean)
_BITS = ir.IntType(LANES)


def _define(function: Any, result: Callable[..., Any], emit: Any) -> None:
    """Let `function` take two operands, of which at least one is a vector."""

    def infer(left: Any, right: Any) -> Any:
        vectors = [kind for kind in (left, right) if isinstance(kind, _Type)]
        return result(vectors[0]) if vectors else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = next(kind for kind in signature.args if isinstance(kind, _Type))
        operands = map(
            partial(_as, context, builder, kind), signature.args, values, strict=True
        )
        return emit(builder, isinstance(kind.item, types.Float), *operands)

    type_callable(function)(lambda context: infer)
    for operands in ((_Type, _Type), (_Type, types.Number), (types.Number, _Type)):
        lower_builtin(function, *operands)(lower)


def _as(context: Any, builder: Any, kind: _Type, given: Any, value: Any) -> Any:
    if isinstance(given, _Type):
        return value
    item = context.cast(builder, value, given, kind.item)
    blank = ir.Constant(context.get_value_type(kind), None)
    first = builder.insert_element(blank, item, ir.IntType(32)(0))
    zeros = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
    return builder.shuffle_vector(first, blank, zeros)


def _compute(name: str, builder: Any, is_float: bool, left: Any, right: Any) -> Any:
    return getattr(builder, "f" * is_float + name)(left, right)


def _compare(sign: str, builder: Any, is_float: bool, left: Any, right: Any) -> Any:
    compare = builder.fcmp_ordered if is_float else builder.icmp_unsigned
    return compare(sign, left, right)


def _choose(sign: str, builder: Any, is_float: bool, left: Any, right: Any) -> Any:
    return builder.select(_compare(sign, builder, is_float, left, right), left, right)


for _function, _name in (
    (operator.add, "add"),
    (operator.iadd, "add"),
    (operator.sub, "sub"),
    (operator.mul, "mul"),
    (operator.truediv, "div"),
    (operator.and_, "and_"),
):
    _define(_function, lambda kind: kind, partial(_compute, _name))
for _function, _name in (
    (operator.lt, "<"),
    (operator.le, "<="),
    (operator.eq, "=="),
    (operator.ge, ">="),
    (operator.gt, ">"),
):
    _define(_function, lambda kind: _MASK, partial(_compare, _name))
_define(min, lambda kind: kind, partial(_choose, "<"))
_define(max, lambda kind: kind, partial(_choose, ">"))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Of the vector that starts at `args[1]` in the array `args[0]`."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    kind = context.get_value_type(_Type(signature.args[0].dtype))
    return builder.bitcast(builder.gep(data, [args[1]]), kind.as_pointer())


def _check_bounds(
    context: Any, builder: Any, signature: Any, args: Any, count: int
) -> None:
    """Under NUMBA_BOUNDSCHECK, raise unless `count` items follow `args[0][args[1]]`."""
    if context.enable_boundscheck:
        size = context.make_array(signature.args[0])(context, builder, args[0]).nitems
        for index in (args[1], builder.add(args[1], args[1].type(count - 1))):
            cgutils.do_boundscheck(context, builder, index, size)


def _load(context: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _check_bounds(context, builder, signature, args, LANES)
        kind = context.get_value_type(signature.return_type)
        address = _address(context, builder, signature, args)
        return builder.load(address, typ=kind, align=1)

    return _Type(array.dtype)(array, types.int64), emit


def _broadcast(context: Any, number: Any) -> Any:
    kind = _Type(number)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _as(context, builder, kind, number, args[0])

    return kind(number), emit


def _where(context: Any, mask: Any, then: Any, otherwise: Any) -> Any:
    kind = next((k for k in (then, otherwise) if isinstance(k, _Type)), _Type(then))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        convert = partial(_as, context, builder, kind)
        return builder.select(
            args[0], *map(convert, (then, otherwise), args[1:], strict=True)
        )

    return kind(_MASK, then, otherwise), emit


def _lane(context: Any, vector: Any, place: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(*args)

    return vector.item(vector, types.int64), emit


def _bits_of(context: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], _BITS), ir.IntType(64))

    return types.int64(_MASK), emit


def _mask_of(context: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = _as(context, builder, _Type(types.uint16), types.int64, args[0])
        own = ir.Constant(bits.type, [1 << place for place in range(LANES)])
        return builder.icmp_unsigned("==", builder.and_(bits, own), own)

    return _MASK(types.int64), emit


def _largest(context: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, width = args[0], LANES
        while width := width // 2:
            halves = (
                builder.shuffle_vector(value, value, _places(first, width))
                for first in (0, width)
            )
            value = _choose(">", builder, isinstance(vector.item, types.Float), *halves)
        return builder.extract_element(value, ir.IntType(32)(0))

    return vector.item(vector), emit


def _places(first: int, count: int) -> Any:
    kind = ir.VectorType(ir.IntType(32), count)
    return ir.Constant(kind, list(range(first, first + count)))


def _convert(context: Any, vector: Any, like: Any) -> Any:
    kind = _Type(like)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        is_float = isinstance(vector.item, types.Float)
        convert = builder.fptrunc if is_float else builder.uitofp
        return convert(args[0], context.get_value_type(kind))

    return kind(vector, like), emit


def _share_of(context: Any, whole: Any, share: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.VectorType(ir.IntType(32), LANES)
        product = builder.mul(*(builder.zext(value, wide) for value in args))
        high = builder.lshr(product, ir.Constant(wide, [16] * LANES))
        return builder.trunc(high, args[0].type)

    return whole(whole, whole), emit


def _add_pair(context: Any, sums: Any, at: Any, first: Any, second: Any) -> Any:
    item = sums.dtype

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _check_bounds(context, builder, signature, args, 2)
        pair = ir.Constant(ir.VectorType(context.get_value_type(item), 2), None)
        for place, value in enumerate(args[2:]):
            pair = builder.insert_element(pair, value, ir.IntType(32)(place))
        address = _address(context, builder, signature, args)
        address = builder.bitcast(address, pair.type.as_pointer())
        old = builder.load(address, typ=pair.type, align=8)
        total = _compute("add", builder, isinstance(item, types.Float), old, pair)
        builder.store(total, address, align=8)

    return types.void(sums, types.int64, item, item), emit


def _load_word(context: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _check_bounds(context, builder, signature, args, 64 // array.dtype.bitwidth)
        word, address = ir.IntType(64), _address(context, builder, signature, args)
        address = builder.bitcast(address, word.as_pointer())
        return builder.load(address, typ=word, align=1)

    return types.int64(array, types.int64), emit


def _prefetch(context: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer, whole = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, whole, whole, whole])
        fetch = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        address = builder.bitcast(_address(context, builder, signature, args), pointer)
        builder.call(fetch, [address, whole(0), whole(3), whole(1)])  # to read data

    return types.void(array, types.int64), emit


# add_pair(sums, at, first, second) adds to sums[at] and sums[at + 1] in one step.
add_pair: Callable[[Any, int, float, float], None] = intrinsic(_add_pair)
# load_word(array, at) gives the 64 bits that start at array[at].
load_word: Callable[[Any, int], int] = intrinsic(_load_word)
# prefetch(array, at) asks for memory that will be read soon. Any `at` is harmless.
prefetch: Callable[[Any, int], None] = intrinsic(_prefetch)
# load(array, at) gives array[at : at + LANES].
load: Callable[[Any, int], Vector] = intrinsic(_load)
broadcast: Callable[[Any], Vector] = intrinsic(_broadcast)  # one number in every lane
where: Callable[[Vector, Any, Any], Vector] = intrinsic(_where)  # as in NumPy
lane: Callable[[Vector, int], Any] = intrinsic(_lane)
bits_of: Callable[[Vector], int] = intrinsic(_bits_of)  # a bit for each true lane
mask_of: Callable[[int], Vector] = intrinsic(_mask_of)
largest: Callable[[Vector], Any] = intrinsic(_largest)
# convert(vector, like) gives floats of the type of `like`, from integers or wider ones.
convert: Callable[[Vector, Any], Vector] = intrinsic(_convert)
# share_of(whole, share) is whole * share // 65536, for 16-bit integers.
share_of: Callable[[Vector, Vector], Vector] = intrinsic(_share_of)
