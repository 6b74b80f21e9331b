"""Reverse-mode gradients that touch only the cells that an object can see.

A detection comes from one cell of a convolutional network, so its gradient starts as a single
cell and widens layer by layer. Autograd works on whole maps, which are mostly zeros.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate, count, pairwise
from types import MappingProxyType
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from seewhy.detection.patch import Patch, channels_first, channels_last

_clock = count()


class Operation(NamedTuple):
    """A step in ONNX's terms. The constants follow the node's inputs."""

    kind: str
    constants: Sequence[Tensor | None] = ()
    attributes: Mapping[str, object] = MappingProxyType({})


@dataclass(frozen=True, eq=False)
class Node:
    """A (1, channels, rows, columns) feature map. `pull` turns its gradient into its inputs'."""

    value: Tensor
    is_traced: bool = False
    inputs: Sequence[Node] = ()
    pull: Callable[[Patch], Sequence[Patch]] = lambda _: ()
    operation: Operation | None = None
    order: int = field(default_factory=_clock.__next__)

    @property
    def size(self) -> tuple[int, int]:
        return self.value.shape[2], self.value.shape[3]


def backward(start: Node, seed: Patch, source: Node) -> Patch | None:
    """The gradient at `source`, given the gradient at `start`. None if they are not connected."""
    waiting = {start: seed}
    while waiting:
        node = max(waiting, key=lambda node: node.order)
        gradient = waiting.pop(node)
        if node is source:
            return gradient
        for before, share in zip(node.inputs, node.pull(gradient), strict=True):
            if before.is_traced:
                waiting[before] = share.plus(waiting[before]) if before in waiting else share
    return None


def steps_between(image: Node, outputs: Sequence[Node]) -> list[Node]:
    """Every node that the outputs need, in the order in which they ran."""
    found, waiting = {image}, list(outputs)
    while waiting:
        if (node := waiting.pop()) not in found:
            found.add(node)
            waiting += node.inputs
    return sorted(found - {image}, key=lambda node: node.order)


def convolve(layer: nn.Conv2d, x: Node) -> Node:
    (rows, columns), (above, before) = layer.stride, map(int, layer.padding)
    is_pointwise = layer.weight.shape[2:] == (1, 1) and rows == columns == layer.groups == 1
    is_pointwise &= above == before == 0
    matrix = layer.weight[:, :, 0, 0]

    def pull(gradient: Patch) -> list[Patch]:
        if is_pointwise:
            return [gradient.holding(gradient.values @ matrix, is_spare=True)]
        spread = functional.conv_transpose2d(
            channels_first(gradient.values.contiguous()),
            layer.weight,
            stride=layer.stride,
            groups=layer.groups,
            dilation=layer.dilation,
        )
        values = channels_last(spread)
        top, left = gradient.top * rows - above, gradient.left * columns - before
        return [Patch(values, top, left, is_spare=True).within(*x.size)]

    geometry = {"strides": layer.stride, "pads": layer.padding * 2, "dilations": layer.dilation}
    operation = Operation("Conv", (layer.weight, layer.bias), geometry | {"group": layer.groups})
    return Node(layer(x.value), True, [x], pull, operation)


def silu_in_place(x: Node) -> Node:
    """y = x·s with s = sigmoid(x), whose slope is y + s·(1 − y)."""
    gates = x.value.sigmoid()
    value = x.value.mul_(gates)
    y, s, one = channels_last(value), channels_last(gates), value.new_ones(())
    all_slopes = cache(lambda: y.lerp(one, s))

    def pull(gradient: Patch) -> list[Patch]:
        values, window = gradient.values, gradient.window
        # Wide windows overlap from object to object, so their slopes are worth keeping.
        if 8 * values.numel() < value.numel():
            values = y[window].lerp(one, s[window]).mul_(values)
        elif gradient.is_spare and values.is_contiguous():
            values.mul_(all_slopes()[window])
        else:
            values = values * all_slopes()[window]
        return [gradient.holding(values, is_spare=True)]

    return Node(value, True, [x], pull, Operation("SiLU"))


def add(x: Node, y: Node) -> Node:
    return Node(
        x.value + y.value, True, [x, y], lambda g: [g.holding(g.values)] * 2, Operation("Add")
    )


def concatenate(parts: Sequence[Node]) -> Node:
    edges = list(pairwise(accumulate((part.value.shape[1] for part in parts), initial=0)))

    def pull(gradient: Patch) -> list[Patch]:
        return [gradient.holding(gradient.values[:, :, start:stop]) for start, stop in edges]

    return Node(
        torch.cat([part.value for part in parts], 1),
        True,
        parts,
        pull,
        Operation("Concat", (), {"axis": 1}),
    )


def halve(x: Node) -> list[Node]:
    """The first and second halves of the channels."""
    half = x.value.shape[1] // 2

    def part(start: int) -> Node:
        def pull(gradient: Patch) -> list[Patch]:
            return [gradient.holding(functional.pad(gradient.values, (start, half - start)))]

        operation = Operation("Slice", [*torch.tensor([[start], [start + half], [1]])])
        return Node(x.value[:, start : start + half], True, [x], pull, operation)

    return [part(0), part(half)]


def max_pool(size: int, x: Node) -> Node:
    """The maximum over an odd, square window, keeping the map's size."""
    reach, (height, width) = size // 2, x.size
    value, winners = functional.max_pool2d(x.value, size, 1, reach, return_indices=True)

    def pull(gradient: Patch) -> list[Patch]:
        values = gradient.values.flatten(0, 1)
        cells = channels_last(winners)[gradient.window].flatten(0, 1)
        whole = values.new_zeros(height * width, values.shape[1]).scatter_add_(0, cells, values)
        top, left = max(gradient.top - reach, 0), max(gradient.left - reach, 0)
        rows, columns = slice(top, gradient.bottom + reach), slice(left, gradient.right + reach)
        return [Patch(whole.view(height, width, -1)[rows, columns], top, left)]

    operation = Operation("MaxPool", (), {"kernel_shape": [size] * 2, "pads": [reach] * 4})
    return Node(value, True, [x], pull, operation)


def double(x: Node) -> Node:
    """Nearest-neighbour upsampling by two."""

    def pull(gradient: Patch) -> list[Patch]:
        top, left = gradient.top // 2, gradient.left // 2
        bottom, right = (gradient.bottom + 1) // 2, (gradient.right + 1) // 2
        cells = gradient.widened(2 * top, 2 * left, 2 * bottom, 2 * right).values
        return [Patch(cells.reshape(bottom - top, 2, right - left, 2, -1).sum((1, 3)), top, left)]

    nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    operation = Operation("Resize", (None, torch.tensor([1.0, 1, 2, 2])), nearest)
    return Node(functional.interpolate(x.value, scale_factor=2.0), True, [x], pull, operation)


def through_autograd(function: Callable[..., Tensor], inputs: Sequence[Node]) -> Node:
    """Any other operation, such as attention. Its gradient covers the whole map."""
    leaves = [x.value.detach().requires_grad_() for x in inputs]
    with torch.enable_grad():
        # Copies, in case the operation works in place.
        value = function(*(leaf.clone() for leaf in leaves))

    def pull(gradient: Patch) -> list[Patch]:
        whole = channels_first(gradient.widened(0, 0, value.shape[2], value.shape[3]).values)
        shares = torch.autograd.grad(value, leaves, whole, retain_graph=True)
        return [Patch(channels_last(share)) for share in shares]

    return Node(value.detach(), True, inputs, pull)
