"""Runs YOLO's blocks on the tape. A block that is not spelt out here goes through autograd."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from seewhy.detection.models import tape
from seewhy.detection.models.tape import Node
from seewhy.detection.models.ultralytics_blocks import block, conv


class ConvolutionAndSilu(nn.Module):
    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.convolution = convolution

    def forward(self, x: Tensor) -> Tensor:
        return functional.silu(self.convolution(x), inplace=True)


def fold_normalisation(module: nn.Module) -> nn.Module:
    """Fold each normalisation into the convolution before it, in place."""
    if type(module).forward is conv.Conv.forward:
        layers: Any = module
        folded = fuse_conv_bn_eval(layers.conv, layers.bn) if hasattr(layers, "bn") else layers.conv
        folded.requires_grad_(False)
        is_silu = isinstance(layers.act, nn.SiLU)
        return ConvolutionAndSilu(folded) if is_silu else nn.Sequential(folded, layers.act)
    for name, child in module.named_children():
        module.add_module(name, fold_normalisation(child))
    return module


def run(module: nn.Module, x: Node) -> Node:
    if not x.is_traced:
        return Node(module(x.value))
    # Keyed by `forward`, so that a subclass that computes something else is not mistaken.
    rule = _RULES.get(type(module).forward)
    return (rule and rule(module, x)) or tape.through_autograd(module, [x])


def run_joining(module: nn.Module, parts: list[Node]) -> Node:
    """Run a block that takes several feature maps."""
    if not any(part.is_traced for part in parts):
        return Node(module([part.value for part in parts]))
    if type(module) is conv.Concat and module.d == 1:
        return tape.concatenate(parts)
    return tape.through_autograd(lambda *values: module(list(values)), parts)


def _sequence(layers: Any, x: Node) -> Node:
    for layer in layers:
        x = run(layer, x)
    return x


def _convolution(layer: Any, x: Node) -> Node | None:
    is_plain = layer.padding_mode == "zeros" and not isinstance(layer.padding, str)
    return tape.convolve(layer, x) if is_plain else None


def _upsample(layer: Any, x: Node) -> Node | None:
    return tape.double(x) if (layer.mode, layer.scale_factor) == ("nearest", 2) else None


def _max_pool(layer: Any, x: Node) -> Node | None:
    keeps_size = (layer.stride, layer.dilation, layer.kernel_size) == (1, 1, 2 * layer.padding + 1)
    return tape.max_pool(layer.kernel_size, x) if keeps_size else None


def _bottleneck(layers: Any, x: Node) -> Node:
    y = run(layers.cv2, run(layers.cv1, x))
    return tape.add(x, y) if layers.add else y


def _c3(layers: Any, x: Node) -> Node:
    return run(
        layers.cv3, tape.concatenate([run(layers.m, run(layers.cv1, x)), run(layers.cv2, x)])
    )


def _c2f(layers: Any, x: Node) -> Node:
    parts = tape.halve(run(layers.cv1, x))
    for layer in layers.m:
        parts.append(run(layer, parts[-1]))
    return run(layers.cv2, tape.concatenate(parts))


def _sppf(layers: Any, x: Node) -> Node:
    parts = [run(layers.cv1, x)]
    for _ in range(getattr(layers, "n", 3)):
        parts.append(run(layers.m, parts[-1]))
    y = run(layers.cv2, tape.concatenate(parts))
    return tape.add(x, y) if getattr(layers, "add", False) else y


_RULES: dict[object, Callable[[Any, Node], Node | None]] = {
    nn.Sequential.forward: _sequence,
    nn.Identity.forward: lambda _, x: x,
    ConvolutionAndSilu.forward: lambda layer, x: tape.silu_in_place(run(layer.convolution, x)),
    nn.Conv2d.forward: _convolution,
    nn.Upsample.forward: _upsample,
    nn.MaxPool2d.forward: _max_pool,
    block.Bottleneck.forward: _bottleneck,
    block.C3.forward: _c3,
    block.C2f.forward: _c2f,
    block.SPPF.forward: _sppf,
    block.SCDown.forward: lambda layers, x: _sequence((layers.cv1, layers.cv2), x),
}
