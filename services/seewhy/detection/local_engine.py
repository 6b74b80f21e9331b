"""Runs detectors in this process."""

import threading
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from seewhy.detection.cams import class_activation_map
from seewhy.detection.models.adapter import Candidates, Detector
from seewhy.detection.models.loading import load_detector
from seewhy.detection.patch import channels_first
from seewhy.detection.types import Findings, Floats, Model, Pixels, Query, Saliency
from seewhy.errors import InvalidInputError, LimitError
from seewhy.inference.lanes import Lanes, choose_device
from seewhy.inference.loaded import LoadedModels
from seewhy.numerics.boxes import suppress
from seewhy.parallel import holding
from seewhy.settings import Settings

_MODELS_KEPT = 3
_MOST_CANDIDATES = 30_000
_MAX_MAP_CELLS = 32_000_000


class LocalEngine:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._lanes = settings, Lanes(settings.threads)
        # An image holds all its activations until its last object is done.
        self._images_in_hand = threading.Semaphore(settings.threads)
        self._models = LoadedModels(self._load, _MODELS_KEPT, settings)

    def describe(self, name: str) -> Model:
        sha256, (detector, _) = self._models.find(name)
        return Model(name, sha256, detector.traits)

    def run(self, model: Model, pixels: Pixels, query: Query) -> Findings:
        detector, device = self._models.unchanged(model.name, model.sha256)

        def detect() -> tuple[Candidates, list[int], Findings]:
            image = channels_first(torch.tensor(pixels, device=device)).float().div_(255)
            layer = query.saliency.layer if query.saliency else None
            candidates = detector.look(image, query.min_confidence, layer)
            return candidates, *_choose(candidates, query, model.traits.needs_suppression)

        with holding(self._images_in_hand):
            candidates, chosen, findings = self._lanes.run(detect)
            if saliency := query.saliency:
                findings.maps.extend(
                    self._lanes.map(lambda i: _map(candidates, i, saliency, len(chosen)), chosen)
                )
        return findings

    def _load(self, path: Path) -> tuple[Detector, torch.device]:
        # On a lane, so that the caller's gradient mode cannot reach the weights.
        device = choose_device(self._settings)
        return self._lanes.run(lambda: load_detector(path, device)), device


def _choose(candidates: Candidates, query: Query, suppressing: bool) -> tuple[list[int], Findings]:
    """Which candidates are objects, most confident first."""
    boxes, class_ids = candidates.boxes.cpu().numpy(), candidates.class_ids.cpu().numpy()
    confidences = candidates.confidences.cpu().numpy()
    wanted: NDArray[np.bool_] = (confidences > query.min_confidence) & np.isfinite(boxes).all(1)
    if query.class_ids is not None:
        wanted &= np.isin(class_ids, query.class_ids)
    order = np.flatnonzero(wanted)
    order = order[np.argsort(-confidences[order], kind="stable")][:_MOST_CANDIDATES]
    if suppressing:
        order = order[suppress(boxes[order], class_ids[order], query.nms_iou, query.max_objects)]
    order = order[: query.max_objects]
    probabilities = candidates.class_probabilities.cpu().numpy()[order]
    return order.tolist(), Findings(
        boxes[order], class_ids[order], confidences[order], probabilities, maps=[]
    )


def _map(candidates: Candidates, index: int, saliency: Saliency, object_count: int) -> Floats:
    activations, gradient = candidates.gradient(index, saliency.score)
    if activations.shape[0] * activations.shape[1] * object_count > _MAX_MAP_CELLS:
        raise LimitError(
            f"the maps of {object_count} objects would pass {_MAX_MAP_CELLS:,} cells; "
            "raise the confidence, or take a later layer or a smaller size"
        )
    values: Floats = class_activation_map(saliency.method, activations, gradient).cpu().numpy()
    if not np.isfinite(values).all():
        raise InvalidInputError("the model's gradients are not finite; its weights are damaged")
    return values
