"""Runs embedders in this process."""

import threading
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from seewhy.errors import InvalidInputError
from seewhy.face import concepts
from seewhy.face.choices import Mask
from seewhy.face.comparison import EmbedFaces, compare
from seewhy.face.masking import paint_for
from seewhy.face.memory import release_freed_memory
from seewhy.face.types import Embedder, Findings, Floats, Model, Outlined, Pixels, Query, as_set
from seewhy.inference.lanes import choose_device, lanes_for
from seewhy.inference.loaded import LoadedModels
from seewhy.parallel import holding
from seewhy.settings import Settings

_MODELS_KEPT = 2
_BATCH = 17


class LocalEngine:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._lanes = settings, lanes_for(settings.threads)
        # A face holds a table of activations until its last masking is done.
        self._calls_in_hand = threading.Semaphore(settings.threads)
        self._models = LoadedModels(self._load, _MODELS_KEPT, settings)

    def describe(self, name: str) -> Model:
        return Model(name, self._models.find(name)[0])

    def embed(self, model: Model, crop: Pixels) -> Floats:
        embedder = self._models.unchanged(model.name, model.sha256)
        return np.asarray(_checked(model, self._lanes.run(lambda: embedder.embed(crop[None])))[0])

    def compare(self, model: Model, a: Outlined, b: Outlined, query: Query) -> Findings:
        def prepare(mask: Mask, removable: int) -> EmbedFaces:
            return self.prepare(model, [a, b], paint_for(mask, query.seed), removable)

        with holding(self._calls_in_hand):
            return compare(a, b, query, prepare)

    def importances(
        self, model: Model, face: Outlined, visible: list[int], samples: int, seed: int
    ) -> Floats:
        with holding(self._calls_in_hand):
            embed = self.prepare(model, [face], paint_for(Mask.BLACK, seed), as_set(visible))
            return concepts.importances(lambda sets: embed(sets)[0], face, visible, samples, seed)

    def prepare(
        self, model: Model, faces: Sequence[Outlined], paint: Pixels, removable: int
    ) -> EmbedFaces:
        """Batches depend on the sets alone, so neither the cores nor the faces' order matter."""
        embedder = self._models.unchanged(model.name, model.sha256)
        maskers = self._lanes.map(lambda face: embedder.masker(face, paint, removable), faces)

        def embed(removed: Sequence[int]) -> Floats:
            cuts = np.linspace(0, len(removed), 1 + -(-len(removed) // _BATCH)).astype(int)
            work = [(masker, removed[i:j]) for masker in maskers for i, j in pairwise(cuts)]
            rows = np.concatenate(self._lanes.map(lambda item: item[0](item[1]), work))
            return _checked(model, rows).reshape(len(faces), len(removed), -1)

        return embed

    def _load(self, path: Path) -> Embedder:
        if path.suffix.lower() == ".onnx":
            from seewhy.face.models.onnx_embedder import OnnxEmbedder

            return OnnxEmbedder(path)
        from seewhy.face.models.facenet import FaceNet

        device = choose_device(self._settings)
        network = self._lanes.run(lambda: FaceNet(path, device))
        release_freed_memory()
        return network


def _checked(model: Model, embeddings: Floats) -> Floats:
    if not np.isfinite(embeddings).all():
        raise InvalidInputError(f"model {model.name} gives values that are not finite; replace it")
    return embeddings
