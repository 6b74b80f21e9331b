"""The part of HAG-XAI that needs the network; `hag_xai` has the rest."""

import numpy as np
import torch
from torch import Tensor

from seewhy.detection.maps.hag_xai import smoothing
from seewhy.detection.patch import Patch
from seewhy.detection.types import Floats
from seewhy.numerics.maps import resize


def hag_terms(
    activations: Tensor,
    gradient: Patch | None,
    variances: tuple[float, ...],
    grid: tuple[int, int],
) -> Floats:
    """Σ_c A±·smoothed(G±) on the grid, as (variances, A's sign, G's sign, rows, columns).

    The formula is linear in these four, so slopes can be fitted without the network.
    """
    terms = np.zeros((len(variances), 2, 2, *grid), np.float32)
    if gradient is None:
        return terms
    resizing = [
        resize(np.eye(old, dtype=np.float32), old, new)
        for old, new in zip(activations.shape, grid, strict=False)
    ]
    # Only the cells that the gradient reaches are computed.
    onto = [matrix[:, part] for matrix, part in zip(resizing, gradient.window, strict=True)]
    near = [np.asarray(matrix.any(1)) for matrix in onto]
    signed = _signs(_apply([m[n] for m, n in zip(onto, near, strict=True)], gradient.values))
    for number, variance in enumerate(variances):
        spreading = [smoothing(len(cells), variance)[:, cells] for cells in near]
        wide = [matrix.any(1) for matrix in spreading]
        g = _apply([m[w] for m, w in zip(spreading, wide, strict=True)], signed)
        a = _signs(_apply([m[w] for m, w in zip(resizing, wide, strict=True)], activations))
        products = torch.einsum("yxac,yxgc->agyx", a, g)
        terms[number][(..., *np.ix_(*wide))] = products.cpu().numpy()
    return terms


def _signs(values: Tensor) -> Tensor:
    return torch.stack((values.clamp(min=0), values.clamp(max=0)), 2)


def _apply(matrices: list[Floats], values: Tensor) -> Tensor:
    """Multiply the first two axes by a matrix each."""
    down, across = (torch.tensor(matrix, device=values.device) for matrix in matrices)
    return torch.einsum("jx,ix...->ij...", across, torch.einsum("iy,y...->i...", down, values))
