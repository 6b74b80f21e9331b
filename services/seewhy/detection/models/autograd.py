"""Makes a `Detector` of any differentiable PyTorch model."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from seewhy.detection.choices import Score
from seewhy.detection.models.adapter import Candidates, as_image
from seewhy.detection.patch import Patch, channels_last
from seewhy.detection.types import Layer, Traits


@dataclass(frozen=True)
class Predictions:
    """Boxes are (N, 4) as (x1, y1, x2, y2) pixels, probabilities (N, classes), objectness (N,)."""

    boxes: Tensor
    class_probabilities: Tensor
    objectness: Tensor | None = None


@dataclass
class _Tap:
    block: nn.Module
    is_last: bool
    activations: Tensor | None = None


class _ReachedError(Exception):
    """Ends a pass at the last block that is needed."""


# The hooks stay on the model and hold nothing, so each thread sees only its own tap.
_tap: ContextVar[_Tap | None] = ContextVar("tap", default=None)


class AutogradDetector:
    """`blocks` are the modules whose outputs can be explained; the last one feeds the head.

    `predict` takes a (1, 3, height, width) RGB image, from 0 to 1. Freeze the model's weights.
    """

    def __init__(
        self, traits: Traits, blocks: Sequence[nn.Module], predict: Callable[[Tensor], Predictions]
    ) -> None:
        self.traits, self._blocks, self._predict = traits, blocks, predict
        for block in blocks:
            block.register_forward_hook(_start_gradients)

    def look(self, image: Tensor, min_confidence: float, layer: Layer | None) -> Candidates:
        tap = None if layer is None else self._tap_at(layer)
        with torch.set_grad_enabled(tap is not None):
            found = self._run(image, tap)
            probabilities, class_ids = found.class_probabilities.max(1)
            confidences = probabilities * (1 if found.objectness is None else found.objectness)
        kept = (confidences > min_confidence).nonzero()[:, 0]

        def gradient(index: int, score: Score) -> tuple[Tensor, Patch | None]:
            assert tap and tap.activations is not None, "the explained block did not run"
            scores = confidences if score is Score.CONFIDENCE else probabilities
            seed = torch.zeros_like(scores).index_fill_(0, kept[index], 1)
            (found,) = torch.autograd.grad(
                scores, tap.activations, seed, retain_graph=True, allow_unused=True
            )
            patch = None if found is None else Patch(channels_last(found))
            return channels_last(tap.activations.detach()), patch

        columns = (found.boxes, class_ids, confidences, probabilities)
        boxes, ids, confident, probable = (column.detach()[kept] for column in columns)
        return Candidates(boxes, ids, confident, probable, gradient)

    def look_again(self, pixels: Tensor, min_confidence: float) -> Candidates:
        return self.look(as_image(pixels), min_confidence, None)

    @torch.no_grad()
    def activations(self, image: Tensor, layer: Layer) -> list[Tensor]:
        tap = self._tap_at(layer, is_last=True)
        with suppress(_ReachedError):
            self._run(image, tap)
        assert tap.activations is not None, "the explained block did not run"
        return [channels_last(tap.activations.detach())]

    def _tap_at(self, layer: Layer, is_last: bool = False) -> _Tap:
        return _Tap(self._blocks[-1 if layer == "head" else layer], is_last)

    def _run(self, image: Tensor, tap: _Tap | None) -> Predictions:
        token = _tap.set(tap)
        try:
            return self._predict(image)
        finally:
            _tap.reset(token)


def _start_gradients(block: nn.Module, _inputs: object, output: Tensor) -> Tensor | None:
    tap = _tap.get()
    if tap is None or tap.block is not block:
        return None
    tap.activations = output.detach().requires_grad_()
    if tap.is_last:
        raise _ReachedError
    # A copy, in case the next block works in place.
    return tap.activations.clone()
