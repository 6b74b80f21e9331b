"""The published face method written plainly: facenet-pytorch's module, one image at a time.

It is the baseline of the benchmark, and the reference of the tests.
"""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import torch
from facenet_pytorch import InceptionResnetV1
from safetensors.torch import load_file

from seewhy.face.types import Outlined


class PlainMethod:
    def __init__(self, weights: Path) -> None:
        self.network = InceptionResnetV1().eval()
        self.network.load_state_dict(load_file(weights))

    @torch.no_grad()
    def embed(self, face: Outlined, removed: Collection[int] = (), paint: int = 0) -> np.ndarray:
        crop = face.crop.copy()
        crop[np.isin(face.labels, list(removed))] = paint
        image = torch.from_numpy(crop.transpose(2, 0, 1).copy()).float()
        return self.network((image[None] - 127.5) / 128)[0].numpy().astype(float)

    def maps(
        self, a: Outlined, b: Outlined, visible: Sequence[int], selected: Sequence[int]
    ) -> dict[str, dict[int, float]]:
        def score(removed: Collection[int]) -> float:
            return float(self.embed(a, removed) @ self.embed(b, removed))

        weight = {n: 1 / np.mean(a.labels == n) / np.mean(b.labels == n) for n in visible}
        weight = {n: w / sum(weight.values()) for n, w in weight.items()}
        whole, s0, s1 = score([]), {}, dict.fromkeys(selected, 0.0)
        for direction in (1, -1):
            removed, current, steps = [], whole, {}
            while left := [n for n in selected if n not in removed]:
                falls = {n: current - score([*removed, n]) for n in left}
                if not removed:
                    s0 = _normalise({n: falls[n] * weight[n] for n in left})
                best = (max if direction == 1 else min)(falls, key=falls.get)
                if direction * falls[best] <= 0:
                    break
                steps[best] = falls[best] * weight[best]
                removed.append(best)
                current -= falls[best]
                if direction * falls[best] <= 0.01:
                    break
            for n, value in _normalise(steps).items():
                s1[n] += value
        return {"s0": s0, "s1": s1, "s_avg": {n: (s0[n] + s1[n]) / 2 for n in selected}}

    def importances(self, face: Outlined, count: int, samples: int | str) -> np.ndarray:
        """By shap's KernelExplainer, whose own choice of samples is "auto"."""
        import shap

        def embeddings(kept: np.ndarray) -> np.ndarray:
            return np.array([self.embed(face, np.flatnonzero(row == 0)) for row in kept])

        np.random.seed(0)
        explainer = shap.KernelExplainer(embeddings, np.zeros((1, count)))
        values = explainer.shap_values(np.ones(count), nsamples=samples, l1_reg=False, silent=True)
        return np.abs(values).sum(1)


def _normalise(values: dict[int, float]) -> dict[int, float]:
    positive = sum(v for v in values.values() if v > 0)
    negative = -sum(v for v in values.values() if v < 0)
    return {n: v and v / (positive if v > 0 else negative) for n, v in values.items()}
