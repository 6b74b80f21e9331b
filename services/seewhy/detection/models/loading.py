"""Finds the adapter for a file of weights."""

from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path

import torch

from seewhy.detection.models.adapter import Detector
from seewhy.errors import InvalidInputError

Loader = Callable[[Path, torch.device], Detector | None]


def load_detector(path: Path, device: torch.device) -> Detector:
    """Ask each adapter in turn, the user's first. One that does not know the file gives None."""
    for loader in _loaders(path):
        try:
            if detector := loader(path, device):
                return detector
        except InvalidInputError as error:
            raise InvalidInputError(f"model {path.name} cannot be used: {error}") from None
        except MemoryError, torch.OutOfMemoryError:
            raise
        except Exception as error:
            # A damaged file can fail in any way, deep inside the library that reads it.
            raise InvalidInputError(
                f"model {path.name} is damaged or is not a detector's checkpoint "
                f"({type(error).__name__}); copy or download it again"
            ) from error
    raise InvalidInputError(
        f"model {path.name} is neither a YOLO checkpoint nor a DETR folder; "
        "write an adapter for other families"
    )


def _loaders(path: Path) -> Iterator[Loader]:
    for plugin in entry_points(group="seewhy.detectors"):
        yield plugin.load()
    yield import_module(f"seewhy.detection.models.{'detr' if path.is_dir() else 'yolo'}").load
