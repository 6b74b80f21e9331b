"""Reads a file of named tensors, and runs nothing that it names.

FaceNet's and MTCNN's weights were published in the format of before PyTorch 1.6, which PyTorch
itself loads only with a full unpickler. It is five pickles, and then each storage's bytes.
"""

import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO

import safetensors.torch
import torch
from torch import Tensor

_NAMES = {
    "collections.OrderedDict": OrderedDict,
    # A tensor stays a record, (storage, offset, size, stride), until the bytes have been read.
    "torch._utils._rebuild_tensor_v2": lambda *fields: fields[:4],
    "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
    "torch.BFloat16Storage": torch.bfloat16,
    "torch.DoubleStorage": torch.float64,
    "torch.FloatStorage": torch.float32,
    "torch.HalfStorage": torch.float16,
    "torch.LongStorage": torch.int64,
}


def read_state(path: Path) -> dict[str, Tensor]:
    if path.suffix == ".safetensors":
        return safetensors.torch.load_file(path)
    if zipfile.is_zipfile(path):
        return dict(torch.load(path, map_location="cpu", weights_only=True))
    with path.open("rb") as file:
        types: dict[str, torch.dtype] = {}
        *_, records, keys = [_Records(file, types).load() for _ in range(5)]
        storages = {key: _storage(file, types[key]) for key in keys}
    return {
        name: storages[key].as_strided(size, stride, offset)
        for name, (key, offset, size, stride) in records.items()
    }


class _Records(pickle.Unpickler):
    """Notes each storage's type in `types`."""

    def __init__(self, file: BinaryIO, types: dict[str, torch.dtype]) -> None:
        super().__init__(file, encoding="utf-8")
        self._types = types

    def find_class(self, module: str, name: str) -> Any:
        return _NAMES[f"{module}.{name}"]

    def persistent_load(self, identity: Any) -> str:
        _, kind, key, *_ = identity
        self._types[key] = kind
        return str(key)


def _storage(file: BinaryIO, kind: torch.dtype) -> Tensor:
    count = int.from_bytes(file.read(8), "little")
    return torch.frombuffer(bytearray(file.read(count * kind.itemsize)), dtype=kind, count=count)
