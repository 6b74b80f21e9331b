"""FaceNet's first layers for every masking of one face at once.

A third of the network's work lies in these layers, where a position sees at most 31 pixels
across, and so few regions. Its value depends only on which of those are removed. A table with
a row for each such case costs about as much as three whole passes, and then serves any number.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from torch import Tensor

from seewhy.face.models.convolutions import as_matrix

Integers = NDArray[np.int64]
_ROWS_AT_ONCE = 512
# With many small regions, the table would take more memory than it is worth.
_MOST_CASES_A_POSITION = 64


@dataclass(frozen=True)
class StemLayer:
    """A convolution with its ReLU, or max-pooling if it has no weights."""

    size: int
    stride: int
    padding: int = 0
    weights: tuple[Tensor, Tensor] | None = None

    @classmethod
    def of(cls, unit: Any) -> StemLayer:
        if isinstance(unit, torch.nn.MaxPool2d):
            return cls(3, 2)
        conv = unit.conv
        return cls(conv.kernel_size[0], conv.stride[0], conv.padding[0], as_matrix(unit))

    def windows(self, grid: Integers, beyond: int) -> Integers:
        """(side, side, size²): what each output position sees of the grid."""
        padded = np.pad(grid, self.padding, constant_values=beyond)
        seen = sliding_window_view(padded, (self.size, self.size))[:: self.stride, :: self.stride]
        return seen.reshape(*seen.shape[:2], -1)


class Cases:
    """Numbers the rows of a layer's table: for each position, each subset of what it sees."""

    def __init__(self, seen: Integers) -> None:
        self.seen = seen
        kinds, self._kind = np.unique(seen.ravel(), return_inverse=True)
        self._regions = np.arange(int(kinds.max()).bit_length())
        members = kinds[:, None] >> self._regions & 1
        # Within a position, the regions that it sees are the binary digits of the row's number.
        self._digits = members << (members.cumsum(1) - members)
        self._counts = (1 << members.sum(1))[self._kind]
        self._first = self._counts.cumsum() - self._counts
        self.count = int(self._counts.sum())

    def every(self) -> tuple[Integers, Integers]:
        """The position and the removed set of each row."""
        positions = np.repeat(np.arange(self.seen.size), self._counts)
        numbers = np.arange(self.count) - self._first[positions]
        is_removed = numbers[:, None] & self._digits[self._kind[positions]] > 0
        return positions, is_removed @ (1 << self._regions)

    def rows(self, positions: Integers, removed: Integers) -> Integers:
        """(sets, k) rows, for k positions under each removed set. Position -1 is the padding."""
        sets, which = np.unique(removed, return_inverse=True)
        numbers = (sets[:, None] >> self._regions & 1) @ self._digits.T
        rows = self._first[positions] + numbers[which[:, None], self._kind[positions]]
        return np.where(positions < 0, self.count, rows)


def plan(layers: Sequence[StemLayer], seen: Integers) -> list[Cases] | None:
    """The cases of the input and of each layer, or None where a table would be too large."""
    cases = [Cases(seen)]
    for layer in layers:
        cases.append(Cases(np.bitwise_or.reduce(layer.windows(cases[-1].seen, 0), axis=2)))
    return cases if cases[-1].count <= _MOST_CASES_A_POSITION * cases[-1].seen.size else None


class StemTable:
    """`crop` and `paint` are (160, 160, 3), standardised."""

    def __init__(
        self, layers: Sequence[StemLayer], cases: Sequence[Cases], crop: Tensor, paint: Tensor
    ) -> None:
        positions, removed = cases[0].every()
        pixels = torch.cat([crop, paint]).view(-1, 3)
        table = _take(pixels, positions + (removed > 0) * cases[0].seen.size)
        for layer, before, after in zip(layers, cases, cases[1:], strict=False):
            table = _next_table(layer, table, before, after)
        self._table, self._cases = table, cases[-1]

    def without(self, removed: Sequence[int]) -> Tensor:
        """(sets, 17, 17, 256): the stem's output with each set of regions removed."""
        seen = self._cases.seen
        rows = self._cases.rows(np.arange(seen.size)[None], np.array(removed))
        return _take(self._table, rows).view(len(removed), *seen.shape, -1)


def _next_table(layer: StemLayer, table: Tensor, before: Cases, after: Cases) -> Tensor:
    grid = np.arange(before.seen.size).reshape(before.seen.shape)
    positions, removed = after.every()
    sources = before.rows(layer.windows(grid, -1).reshape(after.seen.size, -1)[positions], removed)
    width = len(layer.weights[1]) if layer.weights else table.shape[1]
    # The extra row stays zero, as the next layer's padding.
    result = table.new_zeros(after.count + 1, width)
    for start in range(0, after.count, _ROWS_AT_ONCE):
        seen = _take(table, sources[start : start + _ROWS_AT_ONCE])
        part = result[start : start + len(seen)]
        if layer.weights:
            weight, bias = layer.weights
            torch.addmm(bias, seen.flatten(1), weight, out=part).relu_()
        else:
            torch.amax(seen, 1, out=part)
    return result


def _take(table: Tensor, rows: Integers) -> Tensor:
    index = torch.from_numpy(rows.ravel()).to(table.device)
    return table.index_select(0, index).view(*rows.shape, -1)
