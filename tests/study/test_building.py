"""From real images and weights to results."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats

from seewhy.numerics.boxes import iou
from seewhy.study.candidates import answer_key
from seewhy.study.folder import Study
from seewhy.v1 import detection_pb2 as pb


@pytest.fixture
def inputs(driving, shared, tmp_path, monkeypatch):
    """A folder as the guide describes it, with the small model under the guide's name."""
    monkeypatch.chdir(tmp_path)
    Path("images").mkdir()
    for image in sorted(driving.glob("images/*"))[:6]:
        shutil.copy(image, "images")
    shutil.copytree(driving / "labels", "labels")
    shutil.copy(driving / "classes.txt", ".")
    return shutil.copy(shared / "models/yolov5n.pt", "yolov5s.pt")


def test_the_guides_commands(seewhy, inputs):
    page = (Path(__file__).parents[2] / "docs/study.md").read_text()
    lines = re.search(r"```sh\n(.*?)```", page, re.S)[1].splitlines()
    build, simulate, analyze = (shlex.split(line)[1:] for line in lines)
    shutil.copy(first := min(Path("images").iterdir()), "images/copy.jpg")
    shutil.copy(f"labels/{first.stem}.txt", "labels/copy.txt")
    Path("images/broken.jpg").write_text("no picture")
    small = "--images-per-set", 2, "--no-balance", "--size", 256
    status, _, said = seewhy(*build, "--model", inputs, *small)
    assert status == 2 and "is a copy of" in said and "broken.jpg: not an image" in said
    study = Study.open(Path("study"))
    assert study.record.detector.saliency["method"] == "METHOD_FULLGRAD_CAM_PLUS_PLUS"
    assert len({stimulus.source for stimulus in study.record.stimuli}) == 6
    check_keys(seewhy, study, inputs)
    assert "holds a study" in seewhy(*build, "--model", inputs, *small)[2]

    assert seewhy(*simulate, "--participants", 8)[0] == 0
    quick = "--states", 1, "--restarts", 1, "--steps", 5, "--budget", "box"
    assert seewhy(*analyze, *quick)[0] == 0
    areas = pd.read_csv("results/faithfulness.csv")
    images = areas.groupby("image").mean(numeric_only=True)
    assert list(images.index) == [s.name for s in study.record.stimuli if s.variant]
    assert areas["forward_faithfulness"].between(0, 1.5).all()
    paired = pd.read_csv("results/t_tests.csv").set_index("measure")["t"]
    for name in "forward_faithfulness", "counterfactual_faithfulness":
        assert paired[name] == pytest.approx(stats.ttest_rel(images[name], images["saliency"])[0])
    assert "Mean deletion curves" in Path("results/report.html").read_text()

    Path(inputs).rename("moved.pt")
    record = json.loads(Path("study/study.json").read_text())
    record["detector"]["sha256"] = "0" * 64
    Path("study/study.json").write_text(json.dumps(record))
    status, _, said = seewhy(*analyze, *quick, "--model", "moved.pt")
    assert status == 2 and "not the file that the study was built with" in said
    assert seewhy(*analyze, "--no-gaze")[0] == 0 and not Path("results/faithfulness.csv").exists()


def check_keys(seewhy, study, weights):
    """The keys are what the detector does on the pictures that participants see."""
    plain = [study.picture(name, "plain") for name in study.stimuli]
    options = "--model", weights, "--size", 256, "--classes", "car,bus,truck", "--json"
    found = json.loads(seewhy("detect", "explain", *plain, *options, "--method", "grad-cam")[1])
    for stimulus, image in zip(study.record.stimuli, found["images"], strict=True):
        boxes, size = stimulus.boxes, (1024, 576)
        assert (image["width"], image["height"]) == size
        detected = np.clip(
            [list(each["box"].values()) for each in image["objects"]] or np.zeros((0, 4)),
            0,
            size * 2,
        )
        keyed = sorted(boxes.found + boxes.false_alarms + boxes.ignored)
        assert np.reshape(keyed, (-1, 4)) == pytest.approx(
            np.reshape(sorted(detected.tolist()), (-1, 4)), abs=0.02
        )
        labels = np.loadtxt(f"labels/{Path(stimulus.source).stem}.txt", ndmin=2)
        centres = labels[labels[:, 0] >= 2, 1:3] * size
        truths = np.reshape(boxes.hits + boxes.misses, (-1, 2, 2)).mean(axis=1)
        assert np.sort(truths, axis=0) == pytest.approx(np.sort(centres, axis=0), abs=1)
        if boxes.hits:
            assert (iou(np.array(boxes.hits), np.array(boxes.found)).diagonal() > 0.49).all()
        if variant := stimulus.variant:
            pair = (Image.open(study.picture(stimulus.name, v)) for v in ("original", "variant"))
            rows, columns = np.nonzero(abs(np.subtract(*pair, dtype=int)).max(axis=2) > 40)
            covered = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
            assert covered == pytest.approx(variant.block, abs=3) and variant.target in boxes.found


def test_too_few_images_to_balance_leave_no_study(seewhy, inputs):
    build = "study", "build", "images", "--labels", "labels", "--model", inputs, "--out", "study"
    for options, message in [
        ((), "need 96 different labelled images, and there are 6"),
        (("--images-per-set", 2, "--size", 256), "In the closest draw, A has"),
        (("--images-per-set", 2, "--classes", "trcuk"), "did you mean 'truck'"),
        (("--changed-share", "nan"), "from 0 to 1"),
    ]:
        status, _, said = seewhy(*build, *options)
        assert status == 2 and message in said
    assert not Path("study/study.json").exists()


def test_a_hit_keeps_the_label_that_it_took():
    def box(x):
        return {"x1": x, "x2": x + 10, "y2": 10}

    labels = pb.Labels(boxes=[{"box": box(0)}, {"box": box(2)}, {"box": box(45), "ignore": True}])
    objects = [
        {"box": box(0), "outcome": "OUTCOME_HIT", "iou": 8 / 12},  # The nearer is of another class.
        {"box": box(0), "outcome": "OUTCOME_MISS"},
    ]
    key = answer_key(pb.ImageResult(width=50, height=50, objects=objects), labels)
    assert (key.hits, key.misses) == ([(2, 0, 12, 10)], [(0, 0, 10, 10)])
    assert key.ignored == [(45, 0, 50, 10)]
