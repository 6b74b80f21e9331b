"""FaceNet's convolutions as matrix products, on (batch, height, width, channels) in float32.

Each takes one of facenet-pytorch's convolution, BatchNorm and ReLU units, and equals it up to
rounding. The wide ones work in a basis where they need a third of the multiplications.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

Layer = Callable[[Tensor], Tensor]

# Winograd's F(4, 3), from Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks".
_TILE_IN = [
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
]
_TILE_KERNEL = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]])
_TILE_OUT = [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]


def folded(weight: Tensor, norm: Any) -> tuple[Tensor, Tensor]:
    """The weight and bias of a layer with the BatchNorm after it folded in."""
    scale = norm.weight / (norm.running_var + norm.eps).sqrt()
    return weight * scale.view(-1, *[1] * (weight.ndim - 1)), norm.bias - norm.running_mean * scale


def as_matrix(*units: Any) -> tuple[Tensor, Tensor]:
    """(kernel rows × kernel columns × inputs, outputs) and the bias, of units side by side."""
    weights, biases = zip(*(folded(unit.conv.weight, unit.bn) for unit in units), strict=True)
    return torch.cat(weights).permute(2, 3, 1, 0).flatten(0, 2).contiguous(), torch.cat(biases)


def pointwise(*units: Any) -> Layer:
    """1×1 convolutions of the same input, as one."""
    weight, bias = as_matrix(*units)
    return lambda x: (x @ weight).add_(bias).relu_()


def halving(unit: Any) -> Layer:
    """3×3, with stride 2 and no padding."""
    weight, bias = as_matrix(unit)
    return lambda x: (_tiles(x, 3, 2).flatten(3) @ weight).add_(bias).relu_()


def direct(unit: Any) -> Layer:
    """Any unit, by the library's convolution, which is best for few channels."""
    weight, bias = folded(unit.conv.weight, unit.bn)
    weight = weight.contiguous(memory_format=torch.channels_last)
    stride, padding = unit.conv.stride, unit.conv.padding
    return lambda x: (
        functional.conv2d(x.permute(0, 3, 1, 2), weight, bias, stride, padding)
        .relu_()
        .permute(0, 2, 3, 1)
    )


def pooled(x: Tensor) -> Tensor:
    return functional.max_pool2d(x.permute(0, 3, 1, 2), 3, 2).permute(0, 2, 3, 1)


def winograd(unit: Any) -> Layer:
    """3×3 with padding, on 6×6 tiles that each give 4×4 outputs."""
    weight, bias = folded(unit.conv.weight, unit.bn)
    into, of_kernel, back = (
        weight.new_tensor(np.kron(m, m)) for m in (_TILE_IN, _TILE_KERNEL / 24, _TILE_OUT)
    )
    kernels = torch.einsum("tk,oik->tio", of_kernel, weight.flatten(2)).contiguous()

    def convolve(x: Tensor) -> Tensor:
        batch, side, _, channels = x.shape
        across, beyond = -(-side // 4), 1 + -side % 4
        tiles = _tiles(functional.pad(x, (0, 0, 1, beyond, 1, beyond)), 6, 4)
        spectra = into @ tiles.permute(3, 4, 0, 1, 2, 5).reshape(36, -1)
        y = back @ torch.bmm(spectra.view(36, -1, channels), kernels).view(36, -1)
        y = y.view(4, 4, batch, across, across, -1).permute(2, 3, 0, 4, 1, 5)
        return (y.reshape(batch, 4 * across, 4 * across, -1)[:, :side, :side] + bias).relu_()

    return convolve


def linewise(unit: Any, side: int) -> Layer:
    """1×k or k×1 with padding, on whole lines of `side` pixels, in their Fourier basis."""
    weight, bias = folded(unit.conv.weight, unit.bn)
    axis, taps = 2 if weight.shape[2] == 1 else 1, weight.flatten(2)
    into, of_kernel, back = map(weight.new_tensor, _fourier_products(side, taps.shape[2]))
    kernels = torch.einsum("tk,oik->tio", of_kernel, taps).contiguous()

    def convolve(x: Tensor) -> Tensor:
        lines = x.movedim(axis, 0)
        spectra = (into @ lines.reshape(side, -1)).view(len(into), -1, x.shape[3])
        y = back @ torch.bmm(spectra, kernels).flatten(1)
        return y.view(*lines.shape[:3], -1).add_(bias).relu_().movedim(0, axis)

    return convolve


def _fourier_products(side: int, taps: int) -> tuple[Any, Any, Any]:
    """Real matrices for which `back @ ((into @ line) * (of_kernel @ kernel))` is the correlation.

    The cycle is just long enough that what wraps around lands on padding. A frequency takes
    three real products, by Gauss's trick, or one if it is itself real.
    """
    period, offsets = side + taps // 2, np.arange(taps) - taps // 2
    products = []
    for frequency in range(period // 2 + 1):
        wave = np.exp(2j * np.pi * frequency / period * np.arange(side))
        x, k, y = wave.conj(), np.exp(2j * np.pi * frequency / period * offsets), wave / period
        if 2 * frequency % period == 0:
            products.append((x.real, k.real, y.real))
        else:
            products.append((x.real, k.real, 2 * (y.real + y.imag)))
            products.append((x.imag, k.imag, 2 * (y.imag - y.real)))
            products.append((x.real + x.imag, k.real + k.imag, -2 * y.imag))
    into, of_kernel, back = map(np.array, zip(*products, strict=True))
    return into, of_kernel, back.T.copy()


def _tiles(x: Tensor, size: int, stride: int) -> Tensor:
    """A view as (batch, tile row, tile column, size, size, channels)."""
    return x.unfold(1, size, stride).unfold(2, size, stride).permute(0, 1, 2, 4, 5, 3)
