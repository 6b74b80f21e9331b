"""A network's operations on chosen cells only. Each is serial and releases the GIL.

A mask is (rows, columns), and true for the cells that have changed.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numpy.typing import NDArray

from seewhy.detection.models.cell_tile import CELLS, CHANNELS, convolve_tile
from seewhy.detection.types import Floats, Pixels

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

# The inputs of so many tiles stay in the cache while each panel of weights passes over them.
_TILES = 8


def _kernel[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    return cast(FunctionT, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


@_kernel
def take_changes(pixels: Pixels, last: Pixels, image: Floats, changed: Mask) -> None:
    """Bring `last` and its 0–1 copy `image` up to `pixels`, and mark the cells that differed."""
    for y in range(pixels.shape[0]):
        new, old, difference = pixels[y].ravel(), last[y].ravel(), 0
        for n in range(len(new)):
            difference |= new[n] ^ old[n]
        if not difference:
            continue
        for x in range(pixels.shape[1]):
            n = 3 * x
            if (new[n] ^ old[n]) | (new[n + 1] ^ old[n + 1]) | (new[n + 2] ^ old[n + 2]):
                changed[y, x] = True
                for channel in range(3):
                    old[n + channel] = new[n + channel]
                    image[y, x, channel] = np.float32(new[n + channel]) / np.float32(255)


@_kernel
def spread(changed: Mask, size: int, stride: int, padding: int) -> Mask:
    """The outputs of a sliding window that see a changed cell."""
    height, width = changed.shape
    rows = (height + 2 * padding - size) // stride + 1
    reached = np.zeros((rows, (width + 2 * padding - size) // stride + 1), np.bool_)
    line = np.zeros(width + 2 * padding, np.bool_)
    wide = np.zeros(len(line) - size + 1, np.bool_)
    for row in range(rows):
        line[:], wide[:], top = False, False, row * stride - padding
        inside = line[padding:]
        for y in range(max(top, 0), min(top + size, height)):
            _include(inside, changed[y], width)
        for dx in range(size):
            _include(wide, line[dx:], len(wide))
        for column in range(reached.shape[1]):
            reached[row, column] = wide[column * stride]
    return reached


@_kernel
def _include(marks: Mask, others: Mask, count: int) -> None:
    for n in range(count):
        marks[n] |= others[n]


@_kernel
def convolve(
    memory: Floats, changed: Mask, runs: Indices, panels: Floats, output: Indices, silu: bool
) -> None:
    """Each row of `runs` is a stretch of inputs that a cell reads, as `_place` finds it.

    `panels` holds one panel of `convolve_tile` for each CHANNELS outputs.
    """
    lengths = runs[:, -1].copy()
    ys, xs = np.empty(_TILES * CELLS, np.intp), np.empty(_TILES * CELLS, np.intp)
    starts = np.empty((_TILES, len(runs), CELLS), np.intp)
    ends = np.empty((_TILES, CELLS), np.intp)
    count, (height, width) = 0, changed.shape
    for y in range(height):
        for x in range(width):
            if changed[y, x]:
                ys[count], xs[count] = y, x
                count += 1
            if count < len(ys) and (y < height - 1 or x < width - 1):
                continue
            tiles = (count + CELLS - 1) // CELLS
            for tile in range(tiles):
                for cell in range(CELLS):
                    # The last tile is filled up with copies of its last cell.
                    n = min(tile * CELLS + cell, count - 1)
                    ends[tile, cell] = _place(output, 0, ys[n], xs[n])
                    for run in range(len(runs)):
                        starts[tile, run, cell] = _place(runs, run, ys[n], xs[n])
            for panel in range(len(panels)):
                weights, shift = panels[panel], panel * CHANNELS
                for tile in range(tiles):
                    convolve_tile(memory, starts[tile], lengths, weights, ends[tile], shift, silu)
            count = 0


@_kernel
def _place(runs: Indices, run: int, y: int, x: int) -> int:
    """A run is (origin, step between rows, step between columns, halvings, length)."""
    halvings = runs[run, 3]
    return int(runs[run, 0] + (y >> halvings) * runs[run, 1] + (x >> halvings) * runs[run, 2])


@_kernel
def add(first: Floats, second: Floats, output: Floats, changed: Mask, count: int) -> None:
    """Each array is (rows, columns, channels), of which `count` channels are added."""
    for y in range(changed.shape[0]):
        for x in range(changed.shape[1]):
            if changed[y, x]:
                for channel in range(count):
                    output[y, x, channel] = first[y, x, channel] + second[y, x, channel]
