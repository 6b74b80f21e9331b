import os
import shutil
import sys
from pathlib import Path

import fsspec
import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from deploy.processes import Process, free_port
from seewhy.cli import main
from seewhy.settings import Settings

# The plain baselines are small, and spinning threads would slow them when cores are shared.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


def missing(reason):
    """Skip for want of something, except in CI, where everything must be present."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "reference").is_dir():
        missing("needs the data in ../shared")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def private_settings(tmp_path_factory):
    """Keep the developer's own SEEWHY_ settings and stored jobs out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("SEEWHY_")]:
            patch.delenv(name)
        patch.setenv("SEEWHY_DATA_DIR", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session")
def driving(shared):
    return shared / "data/driving"


@pytest.fixture(scope="session")
def with_weights(shared, private_settings):
    """Settings under which the name `yolov5n` resolves."""
    return Settings(model_dir=shared / "models", threads=2)


@pytest.fixture(scope="session")
def program():
    """Finds a program on PATH, or skips."""
    return lambda name: shutil.which(name) or missing(f"needs {name}")


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=program("chromium"), args=quiet)


@pytest.fixture
def seewhy(monkeypatch, capsys):
    """Runs the command in this process, and returns its exit status, output and error output."""

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["seewhy", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """A local S3 server, which the environment points at."""
    port, log = free_port(), tmp_path_factory.mktemp("s3") / "log"
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", port]
    env = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with Process(command, log, "Running on") as server, pytest.MonkeyPatch.context() as patch:
        for name, value in env.items():
            patch.setenv(name, value)
        fsspec.get_filesystem_class("s3").clear_instance_cache()
        fsspec.filesystem("s3").mkdir("seewhy")
        yield server
