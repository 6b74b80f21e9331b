"""Runs a tape on one image after another, computing only the cells that a change can reach.

Perturbation methods show a detector many images that differ in a few pixels. A cell's sum is
always taken in the same order, so no digit depends on which image came before.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor

from seewhy.detection.models import cell_kernels as kernels
from seewhy.detection.models.cell_kernels import Mask
from seewhy.detection.models.cell_tile import CHANNELS
from seewhy.detection.models.tape import Node, steps_between
from seewhy.detection.patch import channels_first
from seewhy.detection.types import Floats, Pixels

# Zeros around every feature map, which stand for a convolution's padding.
_MARGIN = 2


@dataclass(frozen=True)
class _Part:
    """Some channels of a stored feature map, seen enlarged 2^`halvings` times.

    Joining, slicing and enlarging only rearrange parts, and copy nothing.
    """

    start: int
    shape: tuple[int, int, int]
    channels: range
    halvings: int = 0

    def run(self, dy: int = 0, dx: int = 0, stride: int = 1, cells: int = 1) -> list[int]:
        across = self.shape[2]
        down = across * (self.shape[1] + 2 * _MARGIN)
        origin = self.start + (_MARGIN + dy) * down + (_MARGIN + dx) * across + self.channels.start
        return [origin, stride * down, stride * across, self.halvings, cells * len(self.channels)]


class UnsupportedError(Exception):
    """The network has an operation that cannot be run on chosen cells."""


class Rerun:
    """Holds every feature map of the last image, so one thread may use it at a time.

    The tape may have been recorded on an image of any size.
    """

    def __init__(self, image: Node, outputs: Sequence[Node], height: int, width: int) -> None:
        self._image, self._outputs, self._length = image, outputs, 0
        self._scales = height / image.size[0], width / image.size[1]
        self._parts = {image: [self._allocate(image, multiple=1)]}
        steps = steps_between(image, outputs)
        self._activated = {node.inputs[0] for node in steps if _kind(node) == "SiLU"}
        self._steps = [(node, self._prepare(node)) for node in steps]
        self._memory = np.zeros(self._length, np.float32)
        self._last = np.zeros((height, width, 3), np.uint8)
        self._is_whole = False
        self._views: dict[Node, Floats] = {}

    def __call__(self, pixels: Pixels) -> list[Tensor]:
        """The outputs for a (height, width, 3) image. The next call overwrites them."""
        changed = {self._image: np.full(pixels.shape[:2], not self._is_whole)}
        self._is_whole = False
        kernels.take_changes(pixels, self._last, self._view(self._image), changed[self._image])
        for node, update in self._steps:
            changed[node] = update(reduce(np.logical_or, (changed[x] for x in node.inputs)))
        self._is_whole = True
        return [channels_first(torch.from_numpy(self._view(node))) for node in self._outputs]

    def _prepare(self, node: Node) -> Callable[[Mask], Mask]:
        """Place a node, and return what updates it and passes on which cells have changed."""
        parts = [part for x in node.inputs for part in self._parts[x]]
        constants: Any = node.operation and node.operation.constants
        match _kind(node), parts:
            case "Conv", _:
                return self._convolution(node, parts)
            case "SiLU", _ if _kind(node.inputs[0]) == "Conv":
                self._parts[node] = parts
            case "Concat", _:
                self._parts[node] = parts
            case "Slice", [part]:
                channels = part.channels[int(constants[0]) : int(constants[1])]
                self._parts[node] = [replace(part, channels=channels)]
            case "Resize", _:
                self._parts[node] = [replace(part, halvings=part.halvings + 1) for part in parts]
                return lambda changed: changed.repeat(2, 0).repeat(2, 1)
            case "Add", [_Part(halvings=0), _Part(halvings=0)]:
                return self._sum(node)
            case "MaxPool", [_Part(halvings=0)]:
                return self._max_pool(node)
            case _:
                raise UnsupportedError
        return lambda changed: changed

    def _convolution(self, node: Node, parts: list[_Part]) -> Callable[[Mask], Mask]:
        operation: Any = node.operation
        (weights, biases), geometry = operation.constants, operation.attributes
        sizes, strides, pads = {*weights.shape[2:]}, {*geometry["strides"]}, {*geometry["pads"]}
        if {len(sizes), len(strides), len(pads), geometry["group"], *geometry["dilations"]} != {1}:
            raise UnsupportedError
        (size,), (stride,), (padding,) = sizes, strides, pads
        if padding > _MARGIN or (size * stride > 1 and any(part.halvings for part in parts)):
            raise UnsupportedError
        taps = range(-padding, size - padding)
        if len(parts) == 1 and len(parts[0].channels) == parts[0].shape[2]:
            runs = np.array([parts[0].run(dy, -padding, stride, size) for dy in taps])
        else:
            runs = np.array([p.run(dy, dx, stride) for dy in taps for dx in taps for p in parts])
        self._parts[node] = [self._allocate(node)]
        output, silu = np.array([self._parts[node][0].run()]), node in self._activated
        panels = _panels(weights, biases)

        def update(changed: Mask) -> Mask:
            if (size, stride, padding) != (1, 1, 0):
                changed = kernels.spread(changed, size, stride, padding)
            kernels.convolve(self._memory, changed, runs, panels, output, silu)
            return changed

        return update

    def _sum(self, node: Node) -> Callable[[Mask], Mask]:
        self._parts[node] = [self._allocate(node)]

        def update(changed: Mask) -> Mask:
            first, second, output = map(self._view, (*node.inputs, node))
            kernels.add(first, second, output, changed, output.shape[2])
            return changed

        return update

    def _max_pool(self, node: Node) -> Callable[[Mask], Mask]:
        operation: Any = node.operation
        size = operation.attributes["kernel_shape"][0]
        self._parts[node] = [self._allocate(node)]

        def update(changed: Mask) -> Mask:
            values = channels_first(torch.from_numpy(self._view(node.inputs[0])))
            pooled = torch.nn.functional.max_pool2d(values, size, 1, size // 2)
            self._view(node)[:] = pooled[0].permute(1, 2, 0).numpy()
            return kernels.spread(changed, size, 1, size // 2)

        return update

    def _allocate(self, node: Node, multiple: int = CHANNELS) -> _Part:
        rows, columns = (round(n * scale) for n, scale in zip(node.size, self._scales, strict=True))
        count = node.value.shape[1]
        part = _Part(self._length, (rows, columns, count + -count % multiple), range(count))
        length = (rows + 2 * _MARGIN) * (columns + 2 * _MARGIN) * part.shape[2]
        self._length += length + -length % CHANNELS
        return part

    def _view(self, node: Node) -> Floats:
        if node not in self._views:
            self._views[node] = self._locate(node)
        return self._views[node]

    def _locate(self, node: Node) -> Floats:
        (part,) = self._parts[node]
        rows, columns, depth = np.add(part.shape, (2 * _MARGIN, 2 * _MARGIN, 0))
        stored = self._memory[part.start :][: rows * columns * depth].reshape(rows, columns, depth)
        inside = slice(_MARGIN, -_MARGIN)
        return stored[inside, inside, part.channels.start : part.channels.stop]


def _kind(node: Node) -> str | None:
    return node.operation and node.operation.kind


def _panels(weights: Tensor, biases: Tensor | None) -> Floats:
    """(outputs / CHANNELS, 1 + inputs, CHANNELS), with the inputs by row, column and channel."""
    first = weights.new_zeros(len(weights)) if biases is None else biases
    rows = torch.cat((first[:, None], weights.permute(0, 2, 3, 1).flatten(1)), 1).numpy()
    rows = np.pad(rows, ((0, -len(rows) % CHANNELS), (0, 0)))
    return np.ascontiguousarray(rows.reshape(-1, CHANNELS, rows.shape[1]).transpose(0, 2, 1))
