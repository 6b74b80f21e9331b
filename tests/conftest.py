import os
from pathlib import Path

import pytest
from hypothesis import settings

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
