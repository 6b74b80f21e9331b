"""Class activation maps: from a layer's activations A and a score's gradient G to one map.

Grad-CAM: Selvaraju et al., 2017. Grad-CAM++: Chattopadhay et al., 2018.
FullGrad-CAM and FullGrad-CAM++: Liu, Zhang, Chan and Hsiao, 2023.
"""

import torch
from torch import Tensor

from seewhy.detection.choices import Method
from seewhy.detection.patch import Patch


def class_activation_map(method: Method, activations: Tensor, gradient: Patch | None) -> Tensor:
    """`activations` is (rows, columns, channels); the map is (rows, columns), and not negative.

    A gradient of None means that the score does not depend on this layer.
    """
    saliency = activations.new_zeros(activations.shape[:2])
    if gradient is None:
        return saliency
    a, g = activations[gradient.window], gradient.values
    match method:
        case Method.FULLGRAD_CAM:
            saliency[gradient.window] = (g * a).sum(2)
        case Method.FULLGRAD_CAM_PLUS_PLUS:
            saliency[gradient.window] = (g.relu() * a).sum(2)
        case Method.GRAD_CAM:
            saliency = activations @ (g.sum((0, 1)) / saliency.numel())
        case Method.GRAD_CAM_PLUS_PLUS:
            denominator = 2 * g**2 + (a * g**3).sum((0, 1))
            alpha = g**2 / torch.where(denominator == 0, 1, denominator)
            saliency = activations @ (alpha * g.relu()).sum((0, 1))
    return saliency.relu_()
