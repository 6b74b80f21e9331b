"""Chooses where the embedder runs, and loads each network once, when it is first wanted."""

import threading
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from seewhy.errors import DownloadError
from seewhy.face.choices import LANDMARKER
from seewhy.face.cropping import Detection
from seewhy.face.regions import Mesh
from seewhy.face.types import Corners, Engine, Model, Pixels
from seewhy.inference import weights
from seewhy.settings import Settings

if TYPE_CHECKING:
    from seewhy.face.models.finder import Finder
    from seewhy.face.models.landmarker import Landmarker

_loading = threading.Lock()


def engine_for(settings: Settings) -> Engine:
    """One engine, and so one copy of each model, for all that share these settings."""
    with _loading:
        return _engine(settings)


def find_model(name: str, settings: Settings, with_landmarker: bool) -> Model:
    """Describe the embedder. If files cannot be downloaded, one error names them all."""
    faults, model = [], None
    try:
        model = engine_for(settings).describe(name)
    except DownloadError as error:
        faults.append(str(error))
    try:
        if with_landmarker:
            _landmarker_file(settings)
    except DownloadError as error:
        faults.append(str(error))
    if faults or model is None:
        folder = settings.model_dir or f"not set, so the folder is {settings.cache_dir / 'models'}"
        raise DownloadError(f"{'. Also, '.join(faults)}. SEEWHY_MODEL_DIR is {folder}")
    return model


def find_faces(pixels: Pixels, settings: Settings) -> list[Detection]:
    from seewhy.inference.lanes import lanes_for

    with _loading:
        finder = _finder()
    return lanes_for(settings.threads).run(lambda: finder.find(pixels))


def find_mesh(pixels: Pixels, box: Corners, settings: Settings) -> Mesh | None:
    path = _landmarker_file(settings)
    with _loading:
        landmarker = _landmarker(path)
    return landmarker.mesh(pixels, box)


def _landmarker_file(settings: Settings) -> Path:
    return settings.face_landmarker or weights.locate(LANDMARKER, settings)


@lru_cache(maxsize=2)
def _engine(settings: Settings) -> Engine:
    if settings.triton_url:
        from seewhy.face.triton_engine import TritonEngine
        from seewhy.inference.triton_channel import TritonChannel

        return TritonEngine(TritonChannel(settings.triton_url, "face_embedder", settings).call)
    from seewhy.face.local_engine import LocalEngine

    return LocalEngine(settings)


@cache
def _finder() -> Finder:
    from seewhy.face.models.finder import Finder

    return Finder()


@cache
def _landmarker(path: Path) -> Landmarker:
    from seewhy.face.models.landmarker import Landmarker

    return Landmarker(path)
