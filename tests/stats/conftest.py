import json

import pytest

from seewhy.stack import embedded


@pytest.fixture(scope="session")
def reference(shared):
    """A case's answers from R, with the path of its data under "path"."""

    def case(name):
        answers = json.loads((shared / f"reference/stats/{name}.json").read_text())
        return answers | {"path": shared / f"reference/stats/{name}.csv"}

    return case


@pytest.fixture(scope="module")
def client(private_settings):
    with embedded(["stats"]) as client:
        yield client
