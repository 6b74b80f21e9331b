import argparse
import os
import subprocess
import sys
import types
from pathlib import PurePosixPath, PureWindowsPath

import numpy as np
import pytest
import torch

from benchmarks.plain_yolov5 import PlainYolov5
from seewhy.detection.choices import Method, Score
from seewhy.detection.explainer import Explainer
from seewhy.detection.options import Options
from seewhy.errors import InvalidInputError
from seewhy.files.images import read_image
from seewhy.settings import Settings
from tests.detection.untrained import PHOTO, untrained


class Calls:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def explainer(path, **options):
    return Explainer(Options(path.name, **options), Settings(model_dir=path.parent))


@pytest.mark.parametrize("function", [os.system, exec, subprocess.getoutput])
def test_a_checkpoint_runs_no_code(function, tmp_path):
    mark = tmp_path / "ran"
    code = f"open({str(mark)!r}, 'w')" if function is exec else f"touch {mark}"
    torch.save({"model": Calls(function, code)}, tmp_path / "bad.pt")
    with pytest.raises(InvalidInputError, match=r"bad\.pt"):
        explainer(tmp_path / "bad.pt")
    assert not mark.exists()


def test_hooks_and_methods_saved_in_a_real_model_are_dropped(tmp_path):
    model, mark = untrained("yolov8n"), tmp_path / "ran"
    torch.save({"model": model}, tmp_path / "clean.pt")
    model.model[0]._forward_hooks[0] = Calls(eval, f"lambda *_: open({str(mark)!r}, 'w')")
    model.model[2].forward = Calls(eval, f"lambda *_: open({str(mark)!r}, 'w')")
    torch.save({"model": model}, tmp_path / "hooked.pt")
    clean, hooked = (
        explainer(tmp_path / name, size=160).detect(read_image(PHOTO)).objects
        for name in ("clean.pt", "hooked.pt")
    )
    assert hooked == clean != []
    assert not mark.exists()


def fine_tuned(shared, monkeypatch, path, class_ids, names):
    """yolov5n cut down to a few classes, and saved as YOLOv5's training script saves it."""
    plain, yolo = PlainYolov5(shared / "models/yolov5n.pt"), types.ModuleType("models.yolo")
    for name in ("DetectionModel", "Detect"):
        setattr(yolo, name, type(name, (torch.nn.Module,), {"__module__": "models.yolo"}))
    monkeypatch.setitem(sys.modules, "models", types.ModuleType("models"))
    monkeypatch.setitem(sys.modules, "models.yolo", yolo)
    rows = [85 * a + k for a in range(3) for k in (*range(5), *(5 + c for c in class_ids))]
    for layer in plain.head.m:
        layer.weight.data, layer.bias.data = layer.weight[rows], layer.bias[rows]
    for module in plain.modules():
        if "forward" in vars(module):
            del module.bn
    plain.head.__class__, plain.head.nc = yolo.Detect, len(class_ids)
    model = yolo.DetectionModel()
    model.model, model.names = torch.nn.Sequential(*plain.blocks, plain.head), names
    model.hyp, model.class_weights = {"lr": np.float64(0.01)}, np.ones(2)
    options = argparse.Namespace(a=PurePosixPath("runs"), b=PureWindowsPath("C:/runs"))
    torch.save({"model": None, "ema": model, "opt": options, "best_fitness": np.ones(1)}, path)


def test_a_fine_tuned_checkpoint_keeps_its_own_classes(
    shared, driving, tmp_path, monkeypatch, with_weights
):
    fine_tuned(shared, monkeypatch, tmp_path / "best.pt", [9, 2], {0: "Ampel", 1: "Auto"})
    pixels = read_image(driving / "images/hag_23.jpg")
    # One gradient: the default map follows candidates, and their best class depends on the rest.
    early = {"method": "fullgrad-cam", "layer": "early", "score": "confidence"}
    ours = explainer(tmp_path / "best.pt", classes=["auto"], **early).explain(pixels)
    whole = Explainer(Options("yolov5n", classes=["car"], **early), with_weights).explain(pixels)
    assert [item.label for item in ours.objects] == ["Auto"] * 4
    np.testing.assert_allclose(ours.render(), whole.render(), atol=1e-4)


def test_a_one_class_yolov5_is_explained_by_its_confidence(shared, tmp_path, monkeypatch):
    fine_tuned(shared, monkeypatch, tmp_path / "best.pt", [2], ["car"])
    assert (
        explainer(tmp_path / "best.pt", method=Method.GRAD_CAM).plan.options.score == "confidence"
    )
    with pytest.raises(InvalidInputError, match="one class"):
        explainer(tmp_path / "best.pt", score=Score.CLASS_PROBABILITY)


def test_files_that_are_no_detector_are_named(tmp_path):
    from ultralytics.nn.tasks import SegmentationModel

    torch.save({"model": SegmentationModel("yolov8n-seg.yaml", verbose=False)}, tmp_path / "seg.pt")
    torch.save(torch.nn.Linear(2, 2).state_dict(), tmp_path / "state.pt")
    (tmp_path / "cut.pt").write_bytes((tmp_path / "seg.pt").read_bytes()[:100_000])
    (tmp_path / "text.pt").write_text("version https://git-lfs.github.com/spec/v1")
    causes = {"seg": "Segment", "state": "neither", "cut": "damaged", "text": "damaged"}
    for name, cause in causes.items():
        with pytest.raises(InvalidInputError, match=rf"{name}\.pt.*{cause}"):
            explainer(tmp_path / f"{name}.pt")
