"""What is asked of a detector and what it answers, whichever process it runs in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from seewhy.detection.choices import Method, Score
from seewhy.errors import InvalidInputError

Floats = NDArray[np.float32]
Pixels = NDArray[np.uint8]
Layer = int | Literal["head"]
#: The standard deviation of "blur-gain", in input pixels.
GAIN_SIGMA = 3
#: Images of one size, each made only when its turn comes, on any thread.
Series = Sequence[Callable[[], Pixels]]


def check_pixels(pixels: Pixels) -> None:
    if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,) or not pixels.size:
        raise InvalidInputError(
            f"an image is (height, width, 3) uint8 RGB, not {pixels.shape} {pixels.dtype}"
        )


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
    """The method "blur-gain" gives a signed map: what blurring each cell would add to the score."""

    method: Method | Literal["blur-gain"]
    layer: Layer
    score: Score
    #: For HAG-XAI, whose maps are the terms of its formula at each of these variances.
    gradient_variances: tuple[float, ...] = ()
    #: Classes, by number, among which an object may move and still be the same.
    pools: tuple[tuple[int, ...], ...] = ()


@dataclass(frozen=True)
class Query:
    """`class_ids` of None keeps every class; `saliency` of None makes no maps."""

    min_confidence: float
    nms_iou: float
    max_objects: int
    class_ids: list[int] | None
    saliency: Saliency | None = None
    #: If given, the objects are the candidates nearest to these boxes, with none suppressed.
    nearest: list[list[float]] | None = None


@dataclass(frozen=True)
class Findings:
    """Objects, most confident first. Boxes are (x1, y1, x2, y2) in the network's input.

    Each map has its layer's resolution, covers the whole input, and is not yet normalised.
    """

    boxes: Floats
    class_ids: NDArray[np.int64]
    confidences: Floats
    class_probabilities: Floats
    maps: list[Floats] = field(default_factory=list)

    def __getitem__(self, rows: NDArray[np.intp]) -> Findings:
        """Some of the objects, without maps."""
        scores = self.confidences[rows], self.class_probabilities[rows]
        return Findings(self.boxes[rows], self.class_ids[rows], *scores)


class Engine(Protocol):
    """Runs detectors, in this process or on Triton."""

    def describe(self, name: str) -> Model: ...

    def run(self, model: Model, pixels: Pixels, query: Query) -> Findings:
        """`pixels` is the network's input, (height, width, 3) RGB."""

    def run_series(self, model: Model, series: Series, query: Query) -> list[Findings]:
        """As `run` without maps, and faster where an input resembles the one before."""
