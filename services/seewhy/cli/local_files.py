"""How a command's own files enter a request: by name, since no server opens a caller's path."""

import os
from pathlib import Path

from seewhy.cli.output import say
from seewhy.errors import InvalidInputError
from seewhy.settings import Settings


def name_of(path: Path) -> str:
    # Protos hold only valid text, which a file's name need not be.
    return str(path).encode(errors="backslashreplace").decode()


def with_model_file(model: str, server: str | None, settings: Settings) -> tuple[str, Settings]:
    """The model's name, and settings that find it. A path's folder becomes the model folder."""
    path = Path(os.path.abspath(model))  # noqa: PTH100 (a link keeps the name that it was given)
    if not any(map(os.path.isfile, (path, path / "config.json"))):
        return model, settings
    if server:
        raise InvalidInputError(
            f"a server takes a model's name, not the file {model}; put it in its SEEWHY_MODEL_DIR"
        )
    if settings.model_dir and settings.model_dir.resolve() == path.parent.resolve():
        return path.name, settings
    if settings.triton_url or settings.redis_url:
        say(f"note: Triton and the workers cannot see {model}, so it runs here")
    here = {"model_dir": path.parent, "triton_url": None, "redis_url": None}
    return path.name, settings.model_copy(update=here)
