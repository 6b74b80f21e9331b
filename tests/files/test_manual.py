"""Runs the examples on the pages about files, as they are printed."""

import csv
import json
import re
import shlex
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def follow(seewhy, tmp_path, monkeypatch):
    """Runs a page's command in an empty folder. Returns its output and the page's blocks."""
    monkeypatch.chdir(tmp_path)

    def run(page, *more):
        blocks = dict(re.findall(r"```(\w+)\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))
        Path("export.csv").write_text(blocks.get("csv", ""))
        status, printed, errors = seewhy(*shlex.split(blocks["sh"])[1:], *more)
        assert status == 0, errors
        return printed, blocks

    return run


def test_gaze_files(follow):
    _, blocks = follow("gaze-files.md")
    assert Path("read/fixations.csv").read_text() == blocks["text"]


def test_matlab(follow, shared, capsys):
    for name in "demodata.xls", "ave_face120.png":
        Path(name).symlink_to(shared / "data/gaze" / name)
    _, blocks = follow("matlab.md", "--restarts", 4, "--splits", 0)
    people = list(csv.DictReader(Path("results/participants.csv").read_text().splitlines()))
    assert len(people) == 10 and {person["group"] for person in people} == {"1", "2"}
    exec(blocks["python"])
    assert capsys.readouterr().out.startswith("[[")


def test_labels(follow, shared, driving, monkeypatch):
    monkeypatch.setenv("SEEWHY_MODEL_DIR", str(shared / "models"))
    Path("images").mkdir()
    Path("images", (image := min((driving / "images").iterdir())).name).symlink_to(image)
    for name in "labels", "classes.txt":
        Path(name).symlink_to(driving / name)
    printed, _ = follow("labels.md", "--json", "--size", 320, "--method", "grad-cam")
    outcomes = {found["outcome"] for found in json.loads(printed)["images"][0]["objects"]}
    assert {"hit", "miss"} <= {outcome.lower().removeprefix("outcome_") for outcome in outcomes}
