"""Makes the maps of one image's objects, for every method that needs gradients."""

from collections.abc import Callable

import numpy as np

from seewhy.detection.choices import Method
from seewhy.detection.maps.cams import class_activation_map
from seewhy.detection.maps.hag_terms import hag_terms
from seewhy.detection.maps.hag_xai import grid_of
from seewhy.detection.maps.looking import Scene, check_cell_count, first_order_change
from seewhy.detection.maps.removal_path import removal_path
from seewhy.detection.types import GAIN_SIGMA, Floats
from seewhy.errors import InvalidInputError
from seewhy.numerics.maps import blur


def make_maps(scene: Scene) -> list[Floats]:
    if scene.saliency.method is Method.REMOVAL_PATH:
        maps = removal_path(scene)
    else:
        maps = scene.lanes.map(_mapper(scene), scene.chosen)
    if not all(np.isfinite(values).all() for values in maps):
        raise InvalidInputError("the model's gradients are not finite; its weights are damaged")
    return maps


def _mapper(scene: Scene) -> Callable[[int], Floats]:
    match scene.saliency.method:
        case "blur-gain":
            ends = scene.lanes.run(lambda: scene.looker.activations(blur(scene.pixels, GAIN_SIGMA)))

            def gain(index: int) -> Floats:
                activations, gradient = scene.gradient(index)
                return first_order_change(activations, ends[activations.shape], gradient)

            return gain
        case Method.HAG_XAI:
            variances, grid = scene.saliency.gradient_variances, grid_of(*scene.pixels.shape[:2])
            check_cell_count(len(scene.chosen), 4 * len(variances) * grid[0] * grid[1])
            return lambda index: hag_terms(*scene.gradient(index), variances, grid)
        case method:
            return lambda index: class_activation_map(method, *scene.gradient(index)).cpu().numpy()
