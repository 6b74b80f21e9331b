import shutil

import pytest

from deploy import processes
from tests.conftest import missing
from tests.deploy import images


@pytest.fixture(scope="session")
def servers(program):
    for name in ("dnsmasq", "nginx", "openssl", "redis-server"):
        program(name)
    if not processes.has_triton():
        missing("needs Triton, which `make test` unpacks")


@pytest.fixture(scope="session")
def borrowed_images(servers, tmp_path_factory):
    targets = "slim", "full", "triton"
    return {name: images.borrow(name, tmp_path_factory.mktemp(name)) for name in targets}


@pytest.fixture(scope="session")
def built_images(servers, tmp_path_factory):
    slim, triton = (images.build(n, tmp_path_factory.mktemp(n)) for n in ("slim", "triton"))
    # The full image installs nothing that Triton's does not, and gigabytes take minutes.
    assert images.steps("full")[:-2] == images.steps("triton")[: len(images.steps("full")) - 2]
    yield {"slim": slim, "full": triton, "triton": triton}
    shutil.rmtree(slim)
    shutil.rmtree(triton)
