import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from seewhy.errors import DownloadError, InvalidInputError
from seewhy.inference import weights
from seewhy.settings import Settings


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """A folder that is served on loopback as the home of the model `tiny`."""
    (folder := tmp_path / "published").mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    source = f"http://127.0.0.1:{server.server_port}/tiny.pt"
    monkeypatch.setitem(weights.CATALOGUE, "tiny", weights.Published(source, "MIT"))
    yield folder
    server.shutdown()


def test_a_model_is_downloaded_once_and_the_model_folder_comes_first(publisher, tmp_path):
    settings = Settings(cache_dir=tmp_path / "cache", model_dir=tmp_path)
    with pytest.raises(DownloadError, match=r"put tiny\.pt in SEEWHY_MODEL_DIR"):
        weights.locate("tiny", settings)
    (publisher / "tiny.pt").write_bytes(b"published")
    downloaded = weights.locate("tiny", settings)
    (publisher / "tiny.pt").unlink()
    assert weights.locate("tiny", settings).read_bytes() == b"published"
    (tmp_path / "tiny.pt").write_bytes(b"mine")
    assert weights.checksum(weights.locate("tiny", settings)) != weights.checksum(downloaded)


@pytest.mark.parametrize(
    "name", ["../secret", "/secret", "a/../../secret", "..\\secret", "", "a\0"]
)
def test_a_name_cannot_leave_the_model_folder(tmp_path, name):
    (tmp_path / "secret.pt").touch()
    with pytest.raises(InvalidInputError, match="not a model's name"):
        weights.locate(name, Settings(model_dir=tmp_path / "models"))
