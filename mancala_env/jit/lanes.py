"""A row of floats that compiled code keeps in vector registers, with `+`, `-` and `*` lane by lane.

Numba would vectorise a loop of this length too, but through memory and after testing for overlap.
"""

import operator
from collections.abc import Callable
from typing import Any, Protocol, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from mancala_env.jit.intrinsics import emit_prefetch
from mancala_env.support.arrays import Floats

LANES = 32

LINE = 64
"""The bytes in a line of the cache."""

_FLOATS, _INDEX = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)


class Lanes(Protocol):
    """`LANES` floats."""

    def __add__(self, other: "Lanes") -> "Lanes": ...
    def __sub__(self, other: "Lanes") -> "Lanes": ...
    def __mul__(self, other: "Lanes") -> "Lanes": ...


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _define(operation: Any, instruction: Callable[..., Any]) -> None:
    type_callable(operation)(lambda _: lambda a, b: _LANES if a == b == _LANES else None)
    lower_builtin(operation, _LANES, _LANES)(lambda _, builder, __, ab: instruction(builder, *ab))


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    place = builder.gep(context.make_array(kind)(context, builder, array).data, [at])
    return builder.bitcast(
        place, ir.VectorType(context.get_data_type(kind.dtype), LANES).as_pointer()
    )


def _read(_typing: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        numbers = builder.load(_address(context, builder, array, *arguments), align=1)
        if array.dtype == types.float32:
            return numbers
        words = ir.VectorType(_INDEX, LANES)
        return builder.bitcast(builder.shl(builder.zext(numbers, words), words(16)), _FLOATS)

    assert array.dtype in (types.float32, types.int16)
    return _LANES(array, types.int64), generate


def _ask_for(_typing: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first = builder.bitcast(_address(context, builder, array, *arguments), cgutils.voidptr_t)
        # Every line, as some processors do not guess that a second one follows.
        for offset in range(0, LANES * array.dtype.bitwidth // 8, LINE):
            emit_prefetch(builder, builder.gep(first, [_INDEX(offset)]))
        return context.get_dummy_value()

    return types.none(array, types.int64), generate


def _write(_typing: Any, array: Any, at: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=1)
        return context.get_dummy_value()

    return types.none(array, types.int64, _LANES), generate


def _spread(_typing: Any, number: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_FLOATS(ir.Undefined), arguments[0], _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(0))

    return _LANES(types.float32), generate


def _where_above(_typing: Any, first: Any, second: Any, then: Any, otherwise: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return _LANES(_LANES, _LANES, _LANES, _LANES), generate


def _add_up(_typing: Any, lanes: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        single, name = ir.FloatType(), f"llvm.vector.reduce.fadd.v{LANES}f32"
        shape = ir.FunctionType(single, [single, _FLOATS])
        reduce = cgutils.get_or_insert_function(builder.module, shape, name)
        return builder.call(reduce, [single(0), *arguments], fastmath=("reassoc",))

    return types.float32(_LANES), generate


read = cast(Callable[[NDArray[Any], int], Lanes], intrinsic(_read))
"""`(array, at)` reads from `array.flat[at:]`: float32, or the bits of bfloat16 as int16."""

ask_for = cast(Callable[[NDArray[Any], int], None], intrinsic(_ask_for))
"""`(array, at)` starts to bring what `read` would read into the cache."""

write = cast(Callable[[Floats, int, Lanes], None], intrinsic(_write))
"""`(array, at, lanes)` writes to `array.flat[at:]`."""

spread = cast(Callable[[float], Lanes], intrinsic(_spread))
"""One number in every lane."""

where_above = cast(Callable[[Lanes, Lanes, Lanes, Lanes], Lanes], intrinsic(_where_above))
"""`(a, b, then, otherwise)` is `then if a > b else otherwise`."""

add_up = cast(Callable[[Lanes], float], intrinsic(_add_up))
"""The sum of the lanes."""
