"""A few things that compiled code needs and Numba's Python cannot say."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray

from mancala_env.support.arrays import Columns, Floats, Mask


def _heed_signals(_typing: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        python, shape = context.get_python_api(builder), ir.FunctionType(ir.IntType(32), [])
        lock = python.gil_ensure()
        raised = builder.call(python._get_function(shape, "PyErr_CheckSignals"), [])
        python.gil_release(lock)
        with builder.if_then(cgutils.is_not_null(builder, raised), likely=False):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(), generate


def _add_in_any_order(_typing: Any, first: Any, second: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments, flags=("reassoc",))

    return first(first, first), generate


def _write_fractions(_typing: Any, out: Any, at: Any, word: Any, divisors: Any) -> Any:
    lanes = len(divisors)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array, index, bits, below = arguments
        floats = ir.VectorType(ir.FloatType(), lanes)
        numbers = builder.bitcast(
            builder.trunc(bits, ir.IntType(8 * lanes)), ir.VectorType(ir.IntType(8), lanes)
        )
        denominators = floats(ir.Undefined)
        for lane, value in enumerate(cgutils.unpack_tuple(builder, below)):
            denominators = builder.insert_element(denominators, value, ir.IntType(32)(lane))
        place = builder.gep(context.make_array(out)(context, builder, array).data, [index])
        fractions = builder.fdiv(builder.uitofp(numbers, floats), denominators)
        builder.store(fractions, builder.bitcast(place, floats.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(out, types.int64, types.int64, types.UniTuple(types.float32, lanes)), generate


def _write_pair(_typing: Any, out: Any, at: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array, index, bits = arguments
        place = builder.gep(context.make_array(out)(context, builder, array).data, [index])
        pair = ir.IntType(16)
        builder.store(builder.trunc(bits, pair), builder.bitcast(place, pair.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.none(out, types.int64, types.int64), generate


def emit_prefetch(builder: Any, place: Any) -> None:
    """Add the instruction that starts to bring the pointer `place` into the cache."""
    shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    fetch = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
    to_read_data = map(cgutils.int32_t, (0, 3, 1))
    builder.call(fetch, [builder.bitcast(place, cgutils.voidptr_t), *to_read_data])


def _prefetch(_typing: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        place = builder.gep(
            context.make_array(array)(context, builder, arguments[0]).data, arguments[1:]
        )
        emit_prefetch(builder, place)
        return context.get_dummy_value()

    return types.none(array, types.int64), generate


def _on_stack(_typing: Any, size: Any) -> Any:
    kind = types.int64[::1]

    def generate(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        room = cgutils.alloca_once(builder, ir.IntType(64), size.literal_value)
        room.align, array = 64, context.make_array(kind)(context, builder)
        length, step = (context.get_constant(types.intp, n) for n in (size.literal_value, 8))
        populate_array(array, room, [length], [step], step, None)
        return array._getvalue()

    return (kind(size), generate) if isinstance(size, types.IntegerLiteral) else None


heed_signals = cast(Callable[[], None], intrinsic(_heed_signals))
"""Let Ctrl-C raise here. It waits for the GIL, so call it some tens of times a second. Arrays that
compiled code has allocated are then never freed, so have Python allocate the large ones."""

write_fractions = cast(
    Callable[[Floats, int, int, tuple[float, ...]], None], intrinsic(_write_fractions)
)
"""`(out, at, word, divisors)` divides the low bytes of `word`, four or eight as there are divisors,
into `out.flat[at:]`, all with one instruction."""

write_pair = cast(Callable[[Mask, int, int], None], intrinsic(_write_pair))
"""`(out, at, word)` writes the two low bytes of `word` to `out.flat[at : at + 2]`."""

prefetch = cast(Callable[[NDArray[Any], int], None], intrinsic(_prefetch))
"""`(array, at)` starts to bring `array.flat[at]` into the cache. It may lie past the end."""

on_stack = cast(Callable[[int], Columns], intrinsic(_on_stack))
"""Room for a constant number of words, which costs no allocation. It must never be returned."""

add_in_any_order = cast(Callable[[float, float], float], intrinsic(_add_in_any_order))
"""`+` of two floats, which a loop may regroup, so that its sum runs on vector instructions."""
