"""A detector's view of one image, with which the gradient methods work."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from seewhy.detection.models.adapter import Candidates, Detector, as_image
from seewhy.detection.patch import Patch
from seewhy.detection.types import Floats, Layer, Pixels, Query, Saliency
from seewhy.errors import LimitError
from seewhy.inference.lanes import Lanes

_MAX_MAP_CELLS = 32_000_000


@dataclass(frozen=True)
class Looker:
    detector: Detector
    device: torch.device
    layer: Layer | None

    def look(self, pixels: Pixels, min_confidence: float) -> Candidates:
        return self.detector.look(self._image(pixels), min_confidence, self.layer)

    def activations(self, pixels: Pixels) -> dict[torch.Size, Tensor]:
        """By shape, which tells the heads apart."""
        assert self.layer is not None
        found = self.detector.activations(self._image(pixels), self.layer)
        return {values.shape: values for values in found}

    def _image(self, pixels: Pixels) -> Tensor:
        return as_image(torch.tensor(pixels, device=self.device))


@dataclass
class Scene:
    """An image that has been looked at, and which of its candidates are to be mapped."""

    looker: Looker
    lanes: Lanes
    pixels: Pixels
    candidates: Candidates
    chosen: list[int]
    query: Query

    @property
    def saliency(self) -> Saliency:
        assert self.query.saliency
        return self.query.saliency

    def gradient(self, index: int) -> tuple[Tensor, Patch | None]:
        activations, gradient = self.candidates.gradient(index, self.saliency.score)
        check_cell_count(len(self.chosen), activations.shape[0] * activations.shape[1])
        return activations, gradient

    def forget_candidates(self) -> None:
        """Frees the pass that found them."""
        del self.candidates


def check_cell_count(object_count: int, cells_each: int) -> None:
    if object_count * cells_each > _MAX_MAP_CELLS:
        raise LimitError(
            f"the maps of {object_count} objects would pass {_MAX_MAP_CELLS:,} cells; "
            "raise the confidence, or take a later layer or a smaller size"
        )


def first_order_change(start: Tensor, end: Tensor, gradient: Patch | None) -> Floats:
    """For each cell, Σ_c G·(end − start): about what the score gains if that cell alone moves."""
    change = np.zeros(start.shape[:2], np.float32)
    if gradient:
        step = end[gradient.window] - start[gradient.window]
        change[gradient.window] = step.mul_(gradient.values).sum(2).cpu().numpy()
    return change
