"""facenet-pytorch's InceptionResnetV1, rearranged for many masked copies of one face."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from facenet_pytorch import InceptionResnetV1
from torch import Tensor

from seewhy.errors import InvalidInputError
from seewhy.face.masking import masked
from seewhy.face.models import stem
from seewhy.face.models.convolutions import (
    Layer,
    direct,
    folded,
    halving,
    linewise,
    pointwise,
    pooled,
    winograd,
)
from seewhy.face.models.state_files import read_state
from seewhy.face.types import EmbedWithout, Floats, Outlined, Pixels

_STEM = ("conv2d_1a", "conv2d_2a", "conv2d_2b", "maxpool_3a", "conv2d_3b", "conv2d_4a", "conv2d_4b")


def read_network(path: Path) -> Any:
    """The library's own module, from a `.safetensors` or `.pt` file. Neither can run code."""
    with torch.device("meta"):
        network = InceptionResnetV1()
    try:
        stored = read_state(path)
        wanted = {key: value for key, value in stored.items() if not key.startswith("logits.")}
        network.load_state_dict(wanted, assign=True)
    except Exception:
        # Damaged and foreign files fail with errors of many types.
        raise InvalidInputError(
            f"model {path.name} does not hold FaceNet's weights, or is damaged; "
            "copy it again, or export another embedder to ONNX"
        ) from None
    return network.float().eval().requires_grad_(False)


class FaceNet:
    def __init__(self, path: Path, device: torch.device) -> None:
        net, self._device = read_network(path).to(device), device
        units = [getattr(net, name) for name in _STEM]
        self._stem = [pooled if unit is net.maxpool_3a else direct(unit) for unit in units]
        self._stem_layers = [stem.StemLayer.of(unit) for unit in units]
        self._trunk = [
            *(_residual(block, 17) for block in net.repeat_1),
            _reduction(net.mixed_6a),
            *(_residual(block, 8) for block in net.repeat_2),
            _reduction(net.mixed_7a),
            *(_residual(block, 3) for block in (*net.repeat_3, net.block8)),
        ]
        self._head = folded(net.last_linear.weight, net.last_bn)

    def embed(self, crops: Pixels) -> Floats:
        return self._finish(_through(self._stem, self._standardised(crops)))

    def masker(self, face: Outlined, paint: Pixels, removable: int) -> EmbedWithout:
        cases = stem.plan(self._stem_layers, 1 << face.labels.astype(np.int64) & removable)
        if cases is None:
            return lambda removed: self.embed(masked(face, paint, removed))
        images = self._standardised(face.crop), self._standardised(paint)
        table = stem.StemTable(self._stem_layers, cases, *images)
        return lambda removed: self._finish(table.without(removed))

    def _standardised(self, pixels: Pixels) -> Tensor:
        return (torch.tensor(pixels, device=self._device).float() - 127.5) / 128

    def _finish(self, features: Tensor) -> Floats:
        features = _through(self._trunk, features.contiguous()).mean((1, 2))
        embeddings = torch.nn.functional.linear(features, *self._head).cpu().double()
        return torch.nn.functional.normalize(embeddings).numpy()


def _through(layers: Sequence[Layer], x: Tensor) -> Tensor:
    for layer in layers:
        x = layer(x)
    return x


def _branches(block: Any) -> list[list[Any]]:
    """The units of each branch that convolves."""
    return [
        list(branch) if isinstance(branch, torch.nn.Sequential) else [branch]
        for name, branch in block.named_children()
        if name.startswith("branch") and not isinstance(branch, torch.nn.MaxPool2d)
    ]


def _residual(block: Any, side: int) -> Layer:
    """Works in place."""
    branches = _branches(block)
    entry = pointwise(*(units[0] for units in branches))
    tails = [
        [direct(u) if u.conv.kernel_size == (3, 3) else linewise(u, side) for u in units[1:]]
        for units in branches
    ]
    weight = (block.conv2d.weight.flatten(1).T * block.scale).contiguous()
    bias, rectifies = block.conv2d.bias * block.scale, hasattr(block, "relu")

    def forward(x: Tensor) -> Tensor:
        joined = entry(x)
        for tail, part in zip(tails[1:], joined.chunk(len(tails), 3)[1:], strict=True):
            part.copy_(_through(tail, part))
        x.view(-1, len(bias)).addmm_(joined.flatten(0, 2), weight).add_(bias)
        return x.relu_() if rectifies else x

    return forward


def _reduction(block: Any) -> Layer:
    def layer(unit: Any) -> Layer:
        if unit.conv.stride == (2, 2):
            return halving(unit)
        return pointwise(unit) if unit.conv.kernel_size == (1, 1) else winograd(unit)

    branches = [[layer(unit) for unit in units] for units in _branches(block)]
    branches.append([pooled])
    return lambda x: torch.cat([_through(branch, x) for branch in branches], 3)
