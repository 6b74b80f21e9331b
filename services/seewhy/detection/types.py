"""What is asked of a detector and what it answers, whichever process it runs in."""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from seewhy.detection.choices import Method, Score

Floats = NDArray[np.float32]
Pixels = NDArray[np.uint8]
Layer = int | Literal["head"]


@dataclass(frozen=True)
class Traits:
    """What an adapter says about its model."""

    class_names: list[str]
    #: Blocks are numbered from 0; this many can be explained.
    block_count: int
    #: The block of the default map: about a quarter of the input's resolution works well.
    early_block: int
    #: The input is padded to a multiple of this.
    stride: int = 32
    size: int = 640
    min_confidence: float = 0.25
    #: The input's short side is at most this share of `size`.
    short_side_share: float = 1
    #: Whether the model was trained on images shrunk with a low-pass filter.
    antialias: bool = False
    needs_suppression: bool = True
    #: False where training leaves the class score alone, as in a one-class YOLOv5.
    has_class_score: bool = True


@dataclass(frozen=True)
class Model:
    name: str
    sha256: str
    traits: Traits


@dataclass(frozen=True)
class Saliency:
    method: Method
    layer: Layer
    score: Score


@dataclass(frozen=True)
class Query:
    """`class_ids` of None keeps every class; `saliency` of None makes no maps."""

    min_confidence: float
    nms_iou: float
    max_objects: int
    class_ids: list[int] | None
    saliency: Saliency | None


@dataclass(frozen=True)
class Findings:
    """Objects, most confident first. Boxes are (x1, y1, x2, y2) in the network's input.

    Each map has its layer's resolution, covers the whole input, and is not yet normalised.
    """

    boxes: Floats
    class_ids: NDArray[np.int64]
    confidences: Floats
    class_probabilities: Floats
    maps: list[Floats]


class Engine(Protocol):
    """Runs detectors, in this process or on Triton."""

    def describe(self, name: str) -> Model: ...

    def run(self, model: Model, pixels: Pixels, query: Query) -> Findings:
        """`pixels` is the network's input, (height, width, 3) RGB."""
