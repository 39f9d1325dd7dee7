"""Compiled functions that XLA calls by itself, through its foreign function interface.

The offsets are those of the 64-bit structs in jaxlib's include/xla/ffi/api/c_api.h.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import carray, types
from numba.extending import intrinsic

from mancala_env.jit.entries import c_address, compiled

KNOWN_VERSIONS = ((0, 1), (0, 2), (0, 3))
"""Those of the interface whose structs lie as below."""

Buffers = Sequence[tuple[type[np.generic], tuple[int, ...]]]
"""For each of some arrays, its type and the shape of one row."""

_EXTENSION, _ARGUMENTS, _RESULTS, _ATTRIBUTES = 8, 72, 112, 160  # In a call frame
_DATA, _RANK, _DIMENSIONS = 24, 32, 40  # In a buffer
_SCALAR_VALUE = 8
_METADATA, _VERSION = 24, 24  # In the one kind of extension, and then in its metadata


def handler(
    work: Callable[..., int], kind: type, given: Buffers, wanted: Buffers, version: tuple[int, ...]
) -> int:
    """The address of a handler that runs `work(flags, given_arrays, wanted_arrays)`.

    Each `vmap` adds an axis, and `work` sees them all as one. The first of `given` has one number
    a row. A call has the int64 attributes `counter` and `flags`, and the handler adds what `work`
    returns to the int64 at the address `counter`, unless that is 0. `kind` is as in `c_address`.
    """
    arguments, results = _viewer(given), _viewer(wanted)

    def handle(frame: int) -> int:
        extension = _word(frame + _EXTENSION)
        if extension:  # XLA first asks which version we speak.
            answer = carray(_pointer(_word(extension + _METADATA) + _VERSION), 3, np.int32)
            answer[0], answer[1], answer[2] = version[0], version[1], 0
            return 0
        inputs, outputs, rows = _word(frame + _ARGUMENTS), _word(frame + _RESULTS), 1
        for axis in range(_word(_word(inputs) + _RANK)):
            rows *= _word(_word(_word(inputs) + _DIMENSIONS) + 8 * axis)
        done = work(_attribute(frame, 1), arguments(inputs, rows), results(outputs, rows))
        if _attribute(frame, 0):
            _add_atomically(_attribute(frame, 0), done)
        return 0

    return c_address(handle, kind)


def _viewer(buffers: Buffers) -> Callable[[int, int], tuple[Any, ...]]:
    """What turns the address of XLA's list of `buffers`, and their rows, into arrays."""
    kind, shape = buffers[0]

    @compiled
    def first(address: int, rows: int) -> tuple[Any, ...]:
        return (carray(_pointer(_word(_word(address) + _DATA)), (rows, *shape), kind),)

    if len(buffers) == 1:
        return first
    others = _viewer(buffers[1:])
    return compiled(lambda address, rows: first(address, rows) + others(address + 8, rows))


@compiled
def _attribute(frame: int, index: int) -> int:
    """XLA sorts them by name."""
    return _word(_word(_word(_word(frame + _ATTRIBUTES) + 8 * index) + _SCALAR_VALUE))


@compiled
def _word(address: int) -> int:
    return int(carray(_pointer(address), 1, np.int64)[0])


def _to_pointer(_typing: Any, _address: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(types.int64), generate


def _to_atomic_add(_typing: Any, _address: Any, _amount: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        place = builder.inttoptr(arguments[0], ir.IntType(64).as_pointer())
        return builder.atomic_rmw("add", place, arguments[1], "monotonic")

    return types.int64(types.int64, types.int64), generate


_pointer, _add_atomically = intrinsic(_to_pointer), intrinsic(_to_atomic_add)
