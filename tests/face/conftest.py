import pytest

from benchmarks.plain_face import PlainMethod
from seewhy.face.verifier import Verifier


@pytest.fixture(scope="session")
def faces(shared):
    return shared / "data/faces"


@pytest.fixture(scope="session")
def verifier(with_weights):
    return Verifier(settings=with_weights)


@pytest.fixture(scope="session")
def plain(shared):
    return PlainMethod(shared / "models/facenet-casia-webface.safetensors")


@pytest.fixture(scope="session")
def paths(faces):
    """Two photos of one person, and one of a stranger."""
    return *sorted(faces.glob("Abdullah_Gul/*"))[:2], min(faces.glob("Amelia_Vega/*"))


@pytest.fixture(scope="session")
def photos(verifier, paths):
    return [verifier.outline(path) for path in paths]
