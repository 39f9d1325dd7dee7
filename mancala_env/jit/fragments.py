"""Calls between compiled functions.

Numba would optimise each function, and make machine code of it, before doing both again inside each
caller. Here a called function stays a fragment of LLVM code, which compiles much sooner.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from numba import types
from numba.core import codegen, compiler
from numba.core.registry import cpu_target
from numba.core.typing import templates
from numba.extending import lower_builtin

Function = TypeVar("Function", bound=Callable[..., Any])
Watch = Callable[[Callable[[], Any]], Any]

_FRAGMENTS: dict[object, Callable[[tuple[Any, ...]], Any]] = {}


def inlined(function: Function) -> Function:
    """Let compiled code call `function`. Called from Python, it runs as plain Python.

    It does without Numba's reference counts, which makes passing arrays free. So it cannot
    allocate an array and must never return one: its caller would free it twice.
    """
    register(function, function, allocates=False)
    return function


def register(
    name: object, function: Callable[..., Any], *, allocates: bool, watch: Watch | None = None
) -> None:
    """Have compiled code run `function` where it calls the object `name`.

    `watch` is handed the job of compiling it, so that it can explain a failure.
    """

    @functools.cache
    def fragment(argument_types: tuple[Any, ...]) -> Any:
        flags = compiler.Flags()
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.forceinline, flags.nrt, flags.error_model = True, allocates, "numpy"
        typing, target = cpu_target.typing_context, cpu_target.target_context
        library = _Fragment(target.codegen(), function.__qualname__)
        job: Any = (typing, target, function, argument_types, None, flags, {}, library)
        return (
            watch(lambda: compiler.compile_extra(*job)) if watch else compiler.compile_extra(*job)
        )

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        callee = fragment(signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, arguments)

    _FRAGMENTS[name] = fragment
    templates.infer_global(name, types.Function(_template(name)))
    lower_builtin(name, types.VarArg(types.Any))(call)


def _template(name: object, *receiver: Any) -> type:
    """What types a call to `name`, as a method if there is a `receiver`."""

    def generic(_: object, arguments: Any, keywords: Any) -> Any:
        if keywords:
            raise TypeError("Compiled functions take their arguments by position.")
        # Numba gives each constant a type of its own, and would compile once for each.
        signature = _FRAGMENTS[name]((*receiver, *map(types.unliteral, arguments))).signature
        parameters = signature.args[len(receiver) :]
        return templates.signature(
            signature.return_type, *parameters, recvr=next(iter(receiver), None)
        )

    return type("Call", (templates.AbstractTemplate,), {"key": name, "generic": generic})


@templates.infer_getattr
class _Methods(templates.AttributeTemplate):  # type: ignore[misc]
    key = types.BaseNamedTuple

    def generic_resolve(self, receiver: Any, name: str) -> Any:
        method = getattr(receiver.instance_class, name, None)
        if callable(method) and method in _FRAGMENTS:
            return types.BoundFunction(_template(method, receiver), receiver)
        return None


class _Fragment(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
