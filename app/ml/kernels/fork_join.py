"""Fork and join inside a kernel, in about a microsecond, by spinning on shared memory.

Each helper thread has a signal, through which the leader offers it a part of a task.
The leader takes back any part that has not been started by the time it has done its
own. So it waits only for a helper that has started its part.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from app.ml.arrays import OutInts
from app.ml.kernels.compiling import step

SPACING = 16  # from one signal to the next, so that no two share a cache line
IDLE, OFFERED, TAKEN, STOPPED = range(4)
_SPINS_BEFORE_YIELDING = 1000


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(data, [builder.mul(args[1], args[1].type(SPACING))])


def _read(context: Any, signals: Any, part: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        return builder.load_atomic(address, "acquire", 8, typ=ir.IntType(64))

    return types.int64(signals, types.int64), emit


def _swap(context: Any, signals: Any, part: Any, old: Any, new: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        return builder.extract_value(
            builder.cmpxchg(address, *args[2:], "acq_rel", "acquire"), 1
        )

    return types.boolean(signals, types.int64, types.int64, types.int64), emit


def _yield(context: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.IntType(32), [])
        function = cgutils.get_or_insert_function(builder.module, kind, "sched_yield")
        builder.call(function, [])

    return types.void(), emit


def _pause(context: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if builder.module.triple.startswith("x86"):
            kind, name = ir.FunctionType(ir.VoidType(), []), "llvm.x86.sse2.pause"
            builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [])

    return types.void(), emit


_signal: Callable[[OutInts, int], int] = intrinsic(_read)
# change(signals, part, old, new) is an atomic compare-and-swap: true if it was `old`.
change: Callable[[OutInts, int, int, int], bool] = intrinsic(_swap)
# Leaves a core's units to its other hardware thread, for a moment.
_relax: Callable[[], None] = intrinsic(_pause)
_yield_core: Callable[[], None] = intrinsic(_yield)


@step
def take_back(signals: OutInts, part: int) -> bool:
    """Whether a part is the leader's to do: its helper is late, or has stopped."""
    return change(signals, part, OFFERED, IDLE) or _signal(signals, part) == STOPPED


@step
def wait_while(signals: OutInts, part: int, state: int) -> int:
    """Spin until the signal is something else, and return that."""
    spins, now = 0, _signal(signals, part)
    while now == state:
        _relax()
        spins, now = spins + 1, _signal(signals, part)
        if spins > _SPINS_BEFORE_YIELDING:
            _yield_core()
    return now
