"""Finds a model's weights by name: in the model folder, else at its publisher."""

import hashlib
import logging
import re
import sys
import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from seewhy.errors import DownloadError, InvalidInputError, NotFoundError, StorageError
from seewhy.settings import Settings

_HUB = "https://huggingface.co/"
_YOLOV5 = "https://github.com/ultralytics/yolov5/releases/download/v7.0"
_ULTRALYTICS = "https://github.com/ultralytics/assets/releases/download/v8.4.0"
_FACENET = "https://github.com/timesler/facenet-pytorch/releases/download/v2.2.9"
_MEDIAPIPE = "https://storage.googleapis.com/mediapipe-models"
_SUFFIXES = (".pt", ".safetensors", ".onnx", ".task")
_HUB_WEIGHTS = "model.safetensors"
_HUB_FILES = ("config.json", _HUB_WEIGHTS)
_downloading = threading.Lock()


@dataclass(frozen=True)
class Published:
    source: str
    licence: str


CATALOGUE = {
    **{f"yolov5{size}": Published(f"{_YOLOV5}/yolov5{size}.pt", "AGPL-3.0") for size in "nsmlx"},
    **{
        name: Published(f"{_ULTRALYTICS}/{name}.pt", "AGPL-3.0")
        for pattern in ("yolov5{}u", "yolov8{}", "yolov10{}", "yolo11{}", "yolo26{}")
        for name in map(pattern.format, "nsmlx")
    },
    **{
        name: Published(_HUB + name, "Apache-2.0")
        for name in ("facebook/detr-resnet-50", "facebook/detr-resnet-101")
    },
    "facenet-casia-webface": Published(
        f"{_FACENET}/20180408-102900-casia-webface.pt", "MIT; trained on research-only data"
    ),
    "facenet-vggface2": Published(
        f"{_FACENET}/20180402-114759-vggface2.pt", "MIT; trained on research-only data"
    ),
    "face_landmarker": Published(
        f"{_MEDIAPIPE}/face_landmarker/face_landmarker/float16/1/face_landmarker.task", "Apache-2.0"
    ),
}


def locate(name: str, settings: Settings) -> Path:
    """The file, or Hugging Face folder, of a model. A published one is downloaded if absent."""
    if path := find_present(name, settings):
        return path
    if name not in CATALOGUE:
        raise NotFoundError(
            f"there is no model {name!r}; `seewhy models list` shows the names, "
            "and SEEWHY_MODEL_DIR is the folder for your own"
        )
    with _downloading:
        return find_present(name, settings) or _download(name, settings)


def find_present(name: str, settings: Settings) -> Path | None:
    # Callers may be remote, so a name must not lead out of the model folder.
    if not re.fullmatch(r"[^./\\\0][^/\\\0]{0,127}(/[^./\\\0][^/\\\0]{0,127})?", name):
        raise InvalidInputError(f"{name!r} is not a model's name; see `seewhy models list`")
    folders = [settings.model_dir] if settings.model_dir else []
    files = [f"{name}{suffix}" for suffix in ("", *_SUFFIXES)]
    if name in CATALOGUE:
        folders.append(settings.cache_dir / "models")
        files.append(Path(CATALOGUE[name].source).name)
    paths = (folder / file for folder in folders for file in files)
    return next((path for path in paths if _is_model(path)), None)


def own_models(settings: Settings) -> list[str]:
    """The names that the model folder supplies."""
    if not (folder := settings.model_dir):
        return []
    files = [path.stem for suffix in _SUFFIXES for path in folder.glob(f"*{suffix}")]
    paths = [path.parent for path in folder.glob(f"*/{_HUB_WEIGHTS}")]
    paths += [path.parent for path in folder.glob(f"*/*/{_HUB_WEIGHTS}")]
    return files + [path.relative_to(folder).as_posix() for path in paths]


def checksum(path: Path) -> str:
    """SHA-256 of the weights, computed again only if the file has changed."""
    file = path / _HUB_WEIGHTS if path.is_dir() else path
    try:
        stat = file.stat()
        return _checksum(file, stat.st_ctime_ns, stat.st_size)
    except OSError as error:
        raise InvalidInputError(f"model {path.name} cannot be read: {error.strerror}") from None


@lru_cache(maxsize=64)
def _checksum(file: Path, *_version: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _is_model(path: Path) -> bool:
    return path.is_file() or all((path / file).is_file() for file in _HUB_FILES)


def _download(name: str, settings: Settings) -> Path:
    import pooch
    from requests import RequestException

    pooch.get_logger().setLevel(logging.WARNING)
    source, folder = CATALOGUE[name].source, settings.cache_dir / "models"
    if source.startswith(_HUB):
        path = folder / name
        files = {path / file: f"{source}/resolve/main/{file}" for file in _HUB_FILES}
    else:
        path = folder / f"{name}{Path(source).suffix}"
        files = {path: source}
    try:
        for file, url in files.items():
            downloader = pooch.HTTPDownloader(
                timeout=(10, 300), chunk_size=1 << 20, progressbar=sys.stderr.isatty()
            )
            pooch.retrieve(url, None, file.name, file.parent, downloader=downloader)
    except RequestException as error:
        raise DownloadError(
            f"cannot download model {name} from {source} ({type(error).__name__}); "
            f"connect to the internet, or put {path.relative_to(folder)} in SEEWHY_MODEL_DIR"
        ) from None
    except OSError as error:
        raise StorageError(
            f"cannot save model {name}: {error}; set SEEWHY_CACHE_DIR to a writable folder"
        ) from None
    return path
