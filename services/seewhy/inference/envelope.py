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

    def to_tensors(self) -> dict[str, NDArray[np.uint8]]:
        """Each is (1, bytes): a batch of one."""
        arrays = {name: np.ascontiguousarray(array) for name, array in self.arrays.items()}
        parts = json.dumps(self.header).encode(), safetensors.numpy.save(arrays)
        return {
            name: np.frombuffer(bytearray(part), np.uint8)[None]
            for name, part in zip(TENSORS, parts, strict=True)
        }

    @classmethod
    def from_tensors(cls, header: NDArray[Any], arrays: NDArray[Any]) -> "Envelope":
        return cls(json.loads(header.tobytes()), safetensors.numpy.load(arrays.tobytes()))
