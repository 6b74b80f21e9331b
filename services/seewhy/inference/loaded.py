"""The models that an engine keeps in memory."""

import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from seewhy.errors import NotReadyError
from seewhy.inference import weights
from seewhy.settings import Settings


class LoadedModels[ModelT]:
    """The last `kept` models used. One whose file has changed is loaded again."""

    def __init__(self, load: Callable[[Path], ModelT], kept: int, settings: Settings) -> None:
        self._settings, self._loading = settings, threading.Lock()
        self._load = lru_cache(kept)(lambda path, _sha256: load(path))

    def find(self, name: str) -> tuple[str, ModelT]:
        """The checksum of a model's weights, and the model."""
        path = weights.locate(name, self._settings)
        sha256 = weights.checksum(path)
        with self._loading:
            return sha256, self._load(path, sha256)

    def unchanged(self, name: str, sha256: str) -> ModelT:
        """The model, if it still has the weights that some work began with."""
        found, model = self.find(name)
        if found != sha256:
            raise NotReadyError(
                f"model {name} has other weights than when this work began; start it again"
            )
        return model
