import csv

import pytest

from seewhy.stack import embedded
from seewhy.study.folder import Layout
from seewhy.study.sample import write_sample
from seewhy.study.services import Services


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    layout = Layout(images_per_set=5, balance=None, image_size=(400, 224), participants=8)
    return write_sample(tmp_path_factory.mktemp("study"), layout)


@pytest.fixture(scope="module")
def services():
    with embedded(["stats", "gaze"]) as client:
        yield Services(client)


@pytest.fixture(scope="session")
def rows():
    """Reads a CSV file as it is written, with none of seewhy's own reading."""

    def read(path):
        with path.open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    return read


@pytest.fixture(scope="session")
def save():
    def write(path, table, **dialect):
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(table[0]), **dialect)
            writer.writeheader()
            writer.writerows(table)
        return path

    return write
