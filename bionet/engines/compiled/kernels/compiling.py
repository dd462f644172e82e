"""The types of kernels' parameters, and the way from a file of kernels to LLVM's code."""

import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Annotated, Any, TypeAlias, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target
from numba.extending import register_jitable

from bionet.engines.compiled import native, records
from bionet.engines.compiled.simd import maths
from bionet.engines.compiled.simd.maths import I64
from bionet.engines.compiled.simd.pointers import Pointer

Function = TypeVar("Function", bound=Callable[..., Any])

WORDS, INT32S, BYTES = map(types.CPointer, (types.int64, types.int32, types.uint8))
DOUBLES = types.CPointer(types.float64)
SEND, MATRIX = map(numba.from_dtype, (records.SEND, records.MATRIX))
TILE_JOB, SCORING = map(numba.from_dtype, (records.TILE_JOB, records.SCORING))

Reals: TypeAlias = Annotated[Any, "a Pointer in the network's precision"]
Totals: TypeAlias = Annotated[Any, "a Pointer in double precision"]
Vector: TypeAlias = Any
Words: TypeAlias = Annotated[Any, WORDS]
Int32s: TypeAlias = Annotated[Any, INT32S]
Doubles: TypeAlias = Annotated[Any, DOUBLES]
Key: TypeAlias = Annotated[Any, types.CPointer(types.uint64)]
Control: TypeAlias = Annotated[Any, numba.from_dtype(records.CONTROL)]
Matrix: TypeAlias = Annotated[Any, MATRIX]
Scoring: TypeAlias = Annotated[Any, SCORING]

_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_rewrites": True}


def kernel(function: Function) -> Function:
    """Mark a function that rows can call."""
    function.is_kernel = True  # type: ignore[attr-defined]
    return function


def helper(function: Function) -> Function:
    """Mark a function that is compiled into the kernels that call it."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def shared_helper(function: Function) -> Function:
    """Mark a function that is too large to copy into each kernel that calls it."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def compiled(file: ModuleType, bits: int, lanes: int) -> native.Source:
    known = {int: types.int64, Reals: Pointer(bits, lanes), Totals: Pointer(64, lanes)}
    entries, texts, facts = ir.Module(), [], {}
    for name, function in vars(file).items():
        if getattr(function, "is_kernel", False):
            signature = inspect.signature(function)
            kinds = [x.annotation for x in signature.parameters.values()]
            arguments = [known.get(kind) or kind.__metadata__[0] for kind in kinds]
            returned = {bool: types.boolean, int: types.int64}.get(signature.return_annotation)
            built = numba.cfunc((returned or types.void)(*arguments), **_OPTIONS)(function)
            texts.append(built.inspect_llvm())
            facts[name] = list(signature.parameters)
            _add_entry(entries, name, built.native_name, facts[name], arguments, returned)
    return [str(entries), *texts], facts


def _add_entry(
    module: Any, name: str, symbol: str, names: list[str], arguments: list[Any], returned: Any
) -> None:
    """A function that takes a row's address, calls the kernel, and gives the next row's."""
    context = cpu_target.target_context
    kinds = [context.get_value_type(each) for each in arguments]
    result = context.get_value_type(returned) if returned else ir.VoidType()
    called = ir.Function(module, ir.FunctionType(result, kinds), symbol)
    entry = ir.Function(module, ir.FunctionType(I64, [I64]), f"{native.EXPORTED}{name}")
    builder = ir.IRBuilder(entry.append_basic_block())
    row, values = builder.inttoptr(entry.args[0], I64.as_pointer()), []
    for place, (parameter, kind) in enumerate(zip(names, kinds, strict=True), start=3):
        word = builder.gep(row, [I64(place)])
        if parameter in ("rest", "row"):
            values.append(word if parameter == "rest" else entry.args[0])
        else:
            values.append(
                builder.load(word) if kind == I64 else builder.inttoptr(builder.load(word), kind)
            )
    value = builder.call(called, values)
    if returned == types.boolean:
        with builder.if_then(builder.not_(value)):
            maths.fence(builder)  # a real branch, which the processor can run ahead of
            builder.ret(builder.load(builder.gep(row, [I64(2)])))
    builder.ret(value if returned == types.int64 else builder.load(builder.gep(row, [I64(1)])))
