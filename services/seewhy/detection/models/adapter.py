"""What a family of detectors must provide."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from torch import Tensor

from seewhy.detection.choices import Score
from seewhy.detection.patch import Patch, channels_first
from seewhy.detection.types import Findings, Layer, Traits


@dataclass(frozen=True)
class Candidates:
    """Objects before suppression, each with its best class. Boxes are (x1, y1, x2, y2) pixels.

    `gradient(index, score)` gives the explained layer's activations, as (rows, columns,
    channels), and the score's gradient there. Several threads may call it at once.
    """

    boxes: Tensor
    class_ids: Tensor
    confidences: Tensor
    class_probabilities: Tensor
    gradient: Callable[[int, Score], tuple[Tensor, Patch | None]]

    def as_findings(self) -> Findings:
        columns = self.boxes, self.class_ids, self.confidences, self.class_probabilities
        boxes, class_ids, confidences, probabilities = (c.cpu().numpy() for c in columns)
        return Findings(boxes, class_ids, confidences, probabilities)


class Detector(Protocol):
    @property
    def traits(self) -> Traits: ...

    def look(self, image: Tensor, min_confidence: float, layer: Layer | None) -> Candidates:
        """One forward pass on a (1, 3, height, width) RGB image, from 0 to 1.

        It keeps no state on the model, since several threads may call it at once.
        """

    def look_again(self, pixels: Tensor, min_confidence: float) -> Candidates:
        """As `look` with no layer, on (height, width, 3) bytes much like this thread's last."""

    def activations(self, image: Tensor, layer: Layer) -> list[Tensor]:
        """Those that `look` would explain: one for a block, or one for each of the heads."""


def as_image(pixels: Tensor) -> Tensor:
    return channels_first(pixels).float().div_(255)
