import subprocess

import pytest

from deploy.processes import ROOT
from tests.deploy import images


@pytest.mark.parametrize("target", ["slim", "full", "triton"])
def test_an_image_is_pinned_and_does_not_run_as_root(target):
    assert images.last("USER", target) == "10001:10001"
    installs = [rest for _, rest in images.steps(target) if rest.startswith("pip install")]
    assert installs
    for install in installs:
        assert "-c constraints.txt" in install or "--no-deps" in install


def test_the_slim_image_has_no_torch_and_every_package_of_it_is_pinned():
    slim = images.PROJECT["dependency-groups"]["slim"]
    names = {name.lower().replace("_", "-") for name in images.required_by(slim)}
    pins = (ROOT / "constraints.txt").read_text().splitlines()
    assert {"numba", "celery"} < names <= {pin.partition("==")[0] for pin in pins} - {"torch"}


@pytest.mark.heavy
@pytest.mark.timeout(3600)
def test_only_the_large_images_have_torch(built_images):
    for target, folder in built_images.items():
        command = [folder / "venv/bin/python", "-c", "import torch"]
        failed = subprocess.run(command, capture_output=True, check=False).returncode
        assert bool(failed) == (target == "slim")
