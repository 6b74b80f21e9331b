"""The innermost loop of a convolution, as vector code for numba.

A tile is `CELLS` output cells by `CHANNELS` output channels, whose sums all stay in registers.
numba refreshes a cached kernel only when the kernel's own file changes, so after editing this one,
delete the folder's `__pycache__`.
"""

import math
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

CELLS, CHANNELS = 6, 16

_FLOATS, _INTEGERS = (ir.VectorType(kind, CHANNELS) for kind in (ir.FloatType(), ir.IntType(32)))
_FUSED = ("contract",)
_intrinsic = cast(Callable[[Callable[..., Any]], Callable[..., Any]], extending.intrinsic)


@_intrinsic
def convolve_tile(
    _: Any, memory: Any, starts: Any, lengths: Any, panel: Any, ends: Any, shift: Any, silu: Any
) -> Any:
    """Write each cell's channels to `memory` at `ends[cell] + shift`.

    A cell reads `lengths[run]` numbers from `starts[run, cell]` on, for each run in turn. `panel`
    is (1 + all lengths, CHANNELS): the biases, and then a row of weights for each number read.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        memory, starts, lengths, panel, ends = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:5], arguments, strict=False)
        )
        shift, silu = arguments[5:]
        whole = shift.type

        def at(array: Any, index: Any) -> Any:
            return builder.gep(array.data, [index])

        def next_row() -> Any:
            builder.store(builder.gep(current := builder.load(row), [whole(1)]), row)
            return builder.load(current, align=4)

        row = cgutils.alloca_once_value(builder, builder.bitcast(panel.data, _FLOATS.as_pointer()))
        biases = next_row()
        sums = [cgutils.alloca_once_value(builder, biases) for _ in range(CELLS)]
        with cgutils.for_range(builder, lengths.nitems) as run:
            first = builder.mul(run.index, whole(CELLS))
            sources = [
                at(memory, builder.load(at(starts, builder.add(first, whole(cell)))))
                for cell in range(CELLS)
            ]
            with cgutils.for_range(builder, builder.load(at(lengths, run.index))) as step:
                weights = next_row()
                for source, total in zip(sources, sums, strict=True):
                    number = _spread(builder, builder.load(builder.gep(source, [step.index])))
                    product = builder.fmul(number, weights, flags=_FUSED)
                    builder.store(builder.fadd(builder.load(total), product, flags=_FUSED), total)
        for cell, total in enumerate(sums):
            value = builder.load(total)
            end = at(memory, builder.add(builder.load(at(ends, whole(cell))), shift))
            value = builder.select(silu, _silu(builder, value), value)
            builder.store(value, builder.bitcast(end, _FLOATS.as_pointer()), align=4)

    return types.none(memory, starts, lengths, panel, ends, types.intp, types.boolean), generate


def _spread(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _silu(builder: Any, x: Any) -> Any:
    """x / (1 + 2^t) with t = −x / ln 2, and 2^t split as 2^n · 2^r around the nearest integer n."""

    def constant(number: float) -> Any:
        return _FLOATS([number] * CHANNELS)

    t = builder.fmul(x, constant(-1 / math.log(2)))
    for comparison, bound in ("<", constant(-100)), (">", constant(100)):
        t = builder.select(builder.fcmp_ordered(comparison, t, bound), bound, t)
    # Adding this rounds to an integer, and leaves n + 127 in the lowest bits.
    rounder = constant(1.5 * 2**23 + 127)
    rounded = builder.fadd(t, rounder)
    r = builder.fsub(t, builder.fsub(rounded, rounder))
    exponent = builder.shl(builder.bitcast(rounded, _INTEGERS), _INTEGERS([23] * CHANNELS))
    series, *terms = (constant(math.log(2) ** k / math.factorial(k)) for k in range(6, -1, -1))
    for term in terms:
        series = builder.fadd(builder.fmul(series, r, flags=_FUSED), term, flags=_FUSED)
    power = builder.fmul(series, builder.bitcast(exponent, _FLOATS), flags=_FUSED)
    return builder.fdiv(x, builder.fadd(power, constant(1), flags=_FUSED))
