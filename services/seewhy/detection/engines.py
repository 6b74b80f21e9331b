"""Chooses where detectors run. With Triton, this process imports no torch and loads no weights."""

import threading
from functools import lru_cache

from seewhy.detection.types import Engine
from seewhy.settings import Settings

_choosing = threading.Lock()


def engine_for(settings: Settings) -> Engine:
    """One engine, and so one copy of each model, for all that share these settings."""
    with _choosing:
        return _engine(settings)


@lru_cache(maxsize=2)
def _engine(settings: Settings) -> Engine:
    if settings.triton_url:
        from seewhy.detection.triton_engine import TritonEngine
        from seewhy.inference.triton_channel import TritonChannel

        return TritonEngine(TritonChannel(settings.triton_url, "detector", settings).call)
    from seewhy.detection.local_engine import LocalEngine

    return LocalEngine(settings)
