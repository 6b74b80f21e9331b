"""Reads a pickled YOLO checkpoint without running anything that it names.

Every class or function in the file is loaded as an inert `Pickled` record. Layers are then built
anew from those records, of known classes only, and with nothing but numbers, text and tensors.
"""

import threading
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from seewhy.detection.models import ultralytics_blocks
from seewhy.errors import InvalidInputError

# PyTorch's list of allowed classes belongs to the whole process.
_loading = threading.Lock()
# The original YOLOv5's blocks that compute the same as Ultralytics' of the same name.
_YOLOV5_BLOCKS = frozenset(
    {"Bottleneck", "BottleneckCSP", "C3", "C3Ghost", "C3TR", "C3x", "Concat", "Conv", "DWConv"}
    | {"Focus", "GhostBottleneck", "GhostConv", "SPP", "SPPF", "TransformerBlock"}
    | {"TransformerLayer"}
)
# Attributes that PyTorch has gained since old checkpoints were saved.
_NEWER_ATTRIBUTES: dict[type[nn.Module], dict[str, object]] = {
    nn.Upsample: {"recompute_scale_factor": None},
    nn.Hardswish: {"inplace": False},
}


class Pickled:
    """Stands for an object of the class `origin`, and only holds its state."""

    origin = ""
    state: dict[str, Any] = {}  # noqa: RUF012 (replaced, never changed)

    def __init__(self, *_arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        self.state = state if isinstance(state, dict) else {}

    @property
    def class_name(self) -> str:
        return self.origin.rpartition(".")[2]

    @property
    def children(self) -> dict[str, Any]:
        return dict(self.state.get("_modules", {}))

    def tensor(self, name: str) -> Tensor:
        found: Tensor = {**self.state, **self.state["_buffers"]}[name]
        return found.float()


def read_model(path: Path) -> Pickled | None:
    """The checkpoint's model, its averaged weights for choice. None if it holds no model."""
    with _loading:
        # Whatever else this process has allowed must be inert as well.
        allowed = torch.serialization.get_safe_globals()
        torch.serialization.clear_safe_globals()
        try:
            names = torch.serialization.get_unsafe_globals_in_checkpoint(path)
            records = [(type("Record", (Pickled,), {"origin": name}), name) for name in names]
            with torch.serialization.safe_globals([*records]):
                saved = torch.load(path, map_location="cpu", weights_only=True)
        finally:
            torch.serialization.add_safe_globals(allowed)
    model = saved.get("ema") or saved.get("model") if isinstance(saved, dict) else saved
    return model if isinstance(model, Pickled) and "model" in model.children else None


def build(record: Pickled) -> nn.Module:
    """The real, frozen module that a record stands for."""
    kind = _known_class(record)
    module = kind.__new__(kind)
    nn.Module.__init__(module)
    settings = {k: v for k, v in record.state.items() if k not in vars(module) and _is_plain(v)}
    vars(module).update(_NEWER_ATTRIBUTES.get(kind, {}) | settings)
    for name, weights in record.state["_parameters"].items():
        frozen = None if weights is None else nn.Parameter(weights.float(), requires_grad=False)
        module.register_parameter(name, frozen)
    for name, values in record.state["_buffers"].items():
        module.register_buffer(name, None if values is None else values.float())
    for name, child in record.children.items():
        module.add_module(name, None if child is None else build(child))
    # A model that was fused before it was saved has its `forward` replaced.
    if "forward" in record.state and hasattr(kind, "forward_fuse"):
        vars(module)["forward"] = module.forward_fuse
    return module.eval()


def _known_class(record: Pickled) -> type[nn.Module]:
    homes: list[object] = []
    if record.origin.startswith("torch.nn.modules."):
        homes = [nn, nn.modules.linear]
    elif record.origin.startswith("ultralytics.nn.modules.") or (
        record.origin.startswith("models.common.") and record.class_name in _YOLOV5_BLOCKS
    ):
        homes = [ultralytics_blocks.conv, ultralytics_blocks.block, ultralytics_blocks.transformer]
    for home in homes:
        kind = getattr(home, record.class_name, None)
        if isinstance(kind, type) and issubclass(kind, nn.Module):
            return kind
    raise InvalidInputError(
        f"it has a layer of the unknown class {record.origin}, and seewhy runs no code from a "
        "checkpoint; write an adapter for this model"
    )


def _is_plain(value: object) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, int | float | str | Tensor)
