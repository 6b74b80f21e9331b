"""Fits HAG-XAI to attention maps, one image at a time."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from seewhy.detection.choices import Method
from seewhy.detection.explainer import Explainer
from seewhy.detection.faithfulness.supplied import fitted_to
from seewhy.detection.maps import hag_xai
from seewhy.detection.maps.hag_xai import HagXai
from seewhy.detection.types import Floats, Pixels
from seewhy.errors import InvalidInputError
from seewhy.numerics.maps import normalise

_FOLDS = 5


def image_losses(explainer: Explainer, pixels: Pixels, attention: ArrayLike) -> Floats | None:
    """How badly each setting matches. None if nothing is detected or the attention is constant."""
    query = explainer.varied(
        method=Method.HAG_XAI, layer=None, score=None, hag_xai=HagXai()
    ).plan.query
    assert query.saliency
    saliency = replace(query.saliency, gradient_variances=hag_xai.GRADIENT_VARIANCES)
    terms = explainer.find(pixels, replace(query, saliency=saliency)).maps

    letterbox = explainer.letterbox(pixels)
    (left, top), (width, height) = letterbox.offset, letterbox.resized
    layers = np.zeros((*letterbox.padded[::-1], 2), np.float32)
    layers[top : top + height, left : left + width, 0] = fitted_to(attention, height, width)
    layers[top : top + height, left : left + width, 1] = 1
    cells = cv2.resize(
        layers, hag_xai.grid_of(*layers.shape[:2])[::-1], interpolation=cv2.INTER_AREA
    )
    inside = cells[..., 1] > 0.5
    wanted = normalise(
        np.asarray(cells[..., 0] / np.maximum(cells[..., 1], 0.5) * inside, np.float32)
    )
    if not (terms and inside.any() and np.ptp(wanted[inside])):
        return None
    return hag_xai.losses(terms, wanted, inside)


def fit[KeyT: Hashable](losses: Iterable[tuple[KeyT, Floats]]) -> tuple[HagXai, dict[KeyT, HagXai]]:
    """The fit to all images and, for each image, the fit to the four folds that leave it out."""
    folds: dict[KeyT, int] = {}
    sums = [np.zeros(1)] * _FOLDS
    for key, table in losses:
        folds[key] = fold = len(folds) % _FOLDS
        sums[fold] = sums[fold] + table
    if len(folds) < 2:
        raise InvalidInputError(
            "fitting HAG-XAI needs two images with a detection and an attention map that varies"
        )
    total = sum(sums, np.zeros(1))
    held_out = [hag_xai.best(total - part) for part in sums]
    return hag_xai.best(total), {key: held_out[fold] for key, fold in folds.items()}
