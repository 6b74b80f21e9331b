"""A SIMD number for numba, so that a kernel reads as one fit while it runs several.

The models are tiny (a few states, tens of fixations), which leaves a compiler no long loop to
vectorise. A `Lanes` value holds the same quantity for `WIDTH` independent problems, and LLVM lowers
its arithmetic to whichever vector instructions the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.np import arrayobj

WIDTH = 8

# These exist only inside compiled code, where mypy cannot follow.
type Lanes = Any
type LaneArray = Any
# (0, 1) or (0, 1, 2). A tuple's length is known when compiling, so loops over it unroll.
type Axes = tuple[int, ...]

_intrinsic = cast(Callable[[Callable[..., Any]], Callable[..., Any]], extending.intrinsic)
_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)
_MANTISSA_BITS = 52


def kernel[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """Compile a function that Python calls, and keep the machine code on disk."""
    return cast(FunctionT, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def step[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """Compile a part of a kernel. It allocates nothing, which spares it reference counting."""
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    compile_step: Any = numba.njit
    return cast(FunctionT, compile_step(error_model="numpy", forceinline=True, **options)(function))


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"Lanes{WIDTH}")


_LANES = _LanesType()


@extending.register_model(_LanesType)
class _LanesModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _lanewise(emit: Callable[..., Any], *operands: Any) -> Any:
    """The signature and code of an operation whose plain numbers are copied to every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def widen(value: Any, numba_type: Any) -> Any:
            if numba_type == _LANES:
                return value
            number = context.cast(builder, value, numba_type, types.float64)
            first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

        return emit(builder, *map(widen, values, signature.args, strict=True))

    return _LANES(*operands), generate


def _define_operator(instruction: str, *operators: Any) -> None:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, instruction)(left, right, flags=("contract",))

    def type_of(_: Any) -> Any:
        return lambda left, right: _LANES if _LANES in (left, right) else None

    for symbol in operators:
        extending.type_callable(symbol)(type_of)
        for operands in (_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES):
            extending.lower_builtin(symbol, *operands)(_lanewise(emit)[1])


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv, operator.itruediv)


def _emit_if_less(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)


@_intrinsic
def spread(_: Any, number: Any) -> Any:
    """The same number in every lane."""
    return _lanewise(lambda _, value: value, number)


@_intrinsic
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then if left < right else otherwise`, lane by lane."""
    return _lanewise(_emit_if_less, left, right, then, otherwise)


@_intrinsic
def larger(_: Any, left: Any, right: Any) -> Any:
    return _lanewise(lambda builder, a, b: _emit_if_less(builder, b, a, a, b), left, right)


@_intrinsic
def smaller(_: Any, left: Any, right: Any) -> Any:
    return _lanewise(lambda builder, a, b: _emit_if_less(builder, a, b, a, b), left, right)


def _shift(instruction: str) -> Callable[..., Any]:
    def emit(builder: Any, value: Any) -> Any:
        bits = builder.bitcast(value, _INTEGERS)
        shifted = getattr(builder, instruction)(bits, _INTEGERS([_MANTISSA_BITS] * WIDTH))
        return builder.bitcast(shifted, _FLOATS)

    return emit


@_intrinsic
def low_bits_as_exponent(_: Any, value: Any) -> Any:
    """2 ** (n - 1023), where n is the integer in the lowest bits of `value`."""
    return _lanewise(_shift("shl"), value)


@_intrinsic
def biased_exponent(_: Any, value: Any) -> Any:
    """2 ** 52 + 1023 + floor(log2(value)), whose lowest bits are the exponent field of `value`."""

    def emit(builder: Any, number: Any) -> Any:
        field = builder.bitcast(_shift("lshr")(builder, number), _INTEGERS)
        two_to_52 = _INTEGERS([(1023 + _MANTISSA_BITS) << _MANTISSA_BITS] * WIDTH)
        return builder.bitcast(builder.or_(field, two_to_52), _FLOATS)

    return _lanewise(emit, value)


@_intrinsic
def lane(_: Any, value: Any, index: Any) -> Any:
    """One lane's number."""
    return types.float64(value, index), lambda _, builder, __, args: builder.extract_element(*args)


@_intrinsic
def as_lanes(_: Any, array: Any) -> Any:
    """View a C-ordered float64 array of shape (..., WIDTH) as an array of `Lanes`."""
    if array.layout != "C" or array.dtype != types.float64:
        return None
    view_type = types.Array(_LANES, array.ndim - 1, "C", aligned=False)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[0])
        view = context.make_array(view_type)(context, builder)
        arrayobj.populate_array(
            view,
            data=builder.bitcast(source.data, view.data.type),
            shape=cgutils.unpack_tuple(builder, source.shape)[:-1],
            strides=cgutils.unpack_tuple(builder, source.strides)[:-1],
            itemsize=8 * WIDTH,
            meminfo=source.meminfo,
        )
        context.nrt.incref(builder, view_type, view._getvalue())
        return view._getvalue()

    return view_type(array), generate


@kernel
def lane_zeros(shape: tuple[int, ...]) -> Any:
    """Zeros of shape (*shape, WIDTH), placed so that no `Lanes` straddles two cache lines."""
    size = WIDTH
    for length in shape:
        size *= length
    memory = np.zeros(size + 8)
    skip = (64 - np.int64(memory.ctypes.data) % 64) // 8
    return memory[skip : skip + size].reshape((*shape, WIDTH))
