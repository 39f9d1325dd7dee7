"""Compilation with Numba. Only this package touches Numba, and it uses some private parts.

Compiled code checks no bounds and releases the GIL. A `NamedTuple` may have `inlined` methods,
which are chosen by its class at compile time: that is how the engine reaches a game's rules.
"""

from mancala_env.jit.entries import around_compiling, compiled
from mancala_env.jit.fragments import inlined
from mancala_env.jit.intrinsics import (
    add_in_any_order,
    heed_signals,
    on_stack,
    prefetch,
    write_fractions,
    write_pair,
)

__all__ = [
    "add_in_any_order",
    "around_compiling",
    "compiled",
    "heed_signals",
    "inlined",
    "on_stack",
    "prefetch",
    "write_fractions",
    "write_pair",
]
