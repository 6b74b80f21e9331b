"""A call or an answer as two byte tensors, the form in which it travels to and from Triton.

Triton's tensors have fixed names and ranks, and under NumPy 2 its Python backend carries only
what DLPack can, which rules out text. One JSON header and one safetensors bundle fit every call.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

TENSORS = ("header", "arrays")


@dataclass(frozen=True)
class Envelope:
    header: Mapping[str, Any]
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    def to_parts(self) -> list[bytes]:
        """The bytes of each of `TENSORS`."""
        arrays = {name: np.ascontiguousarray(array) for name, array in self.arrays.items()}
        return [json.dumps(self.header).encode(), safetensors.numpy.save(arrays)]

    @classmethod
    def from_parts(cls, header: bytes, arrays: bytes) -> Envelope:
        return cls(json.loads(header), safetensors.numpy.load(arrays))
