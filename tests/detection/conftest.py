import pytest

from seewhy.detection.explainer import Explainer
from seewhy.detection.options import Options
from seewhy.files.images import read_image


@pytest.fixture(scope="session")
def street(driving):
    return read_image(driving / "images/hag_23.jpg")


@pytest.fixture(scope="session")
def make(with_weights):
    return lambda **options: Explainer(Options(**{"model": "yolov5n", **options}), with_weights)
