"""Ultralytics' building blocks, imported so that the package stays offline and silent."""

import os
from importlib import import_module
from tempfile import TemporaryDirectory

from PIL import Image

os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")
_open_image = Image.open
with TemporaryDirectory(prefix="seewhy-") as _folder:
    # On import it writes a settings file, with an id for its analytics. None is left behind.
    _config = os.environ.setdefault("YOLO_CONFIG_DIR", _folder)
    conv, block, transformer = (
        import_module(f"ultralytics.nn.modules.{name}") for name in ("conv", "block", "transformer")
    )
    if _config == _folder:
        del os.environ["YOLO_CONFIG_DIR"]
# Its replacement tries to install a package whenever an image is corrupt.
Image.open = _open_image
