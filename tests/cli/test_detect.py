import csv
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest


@pytest.fixture
def explain(seewhy, shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SEEWHY_DATA_DIR", str(tmp_path / "data"))
    model = shared / "models/yolov5n.pt"
    return lambda *arguments: seewhy(
        "detect", "explain", "--model", model, "--size", 320, *arguments
    )


def test_the_main_job(explain, driving, tmp_path):
    status, output, _ = explain(
        *(driving / "images/hag_23.jpg", "--labels", driving / "labels", "--out", "out", "--json"),
        *("--size", 640),
        *("--classes", "Car, bus,truck", "--pool", "car,bus,truck", "--method", "FullGrad-CAM++"),
    )
    response = json.loads(output)
    objects = response["images"][0]["objects"]
    assert status == 0
    assert {"label", "confidence", "box", "outcome"} <= objects[0].keys()
    assert [item["outcome"] for item in objects] == ["OUTCOME_HIT"] * 4
    assert (response["summary"]["recall"], response["summary"]["miss_count"]) == (1, 0)
    assert (
        json.loads((tmp_path / "out/run.json").read_text())["provenance"] == response["provenance"]
    )

    saved = np.load(tmp_path / "out/hag_23.npz")
    assert (saved["map"].shape, saved["map"].max()) == ((576, 1024), 1)
    for values, box in zip(saved["object_maps"], saved["boxes"], strict=True):
        peak = np.array(np.unravel_index(values.argmax(), values.shape))[::-1] * 1024 / 640
        assert (box[:2] < peak).all()
        assert (peak < box[2:]).all()


@pytest.mark.parametrize("as_folder", [False, True])
def test_bad_files_are_named_and_the_rest_finish(explain, driving, tmp_path, as_folder):
    street = (driving / "images/hag_23.jpg").read_bytes()
    files = {"a/cut.jpg": street[:5000], "a/street.jpg": street, "b/Street.jpg": street}
    files |= {"=1+1.jpg": street, "mislabelled.jpg": street, "note.jpg": b"hello"}
    for name, data in files.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_bytes(data)
    with (tmp_path / "in/huge.jpg").open("wb") as file:
        file.truncate(65 << 20)
    (tmp_path / "in/mislabelled.txt").write_text("0 0.5 0.5")
    (tmp_path / "in/classes.txt").write_text("car")
    names = sorted([*files, "huge.jpg"])
    os.chdir("in")
    status, output, errors = explain(
        *(["."] if as_folder else names), "--labels", ".", "--out", "../out", "--json"
    )

    response = json.loads(output)
    assert status == 2
    assert [image["name"] for image in response["images"]] == names
    assert (response["summary"]["image_count"], response["summary"]["failed_count"]) == (7, 4)
    for cause in (
        "cut.jpg: the image is truncated",
        "note.jpg: not an image",
        "huge.jpg: 68,157,440 bytes",
        "mislabelled.txt, line 1",
    ):
        assert cause in errors
    assert sorted(path.name for path in tmp_path.glob("out/*.npz")) == [
        "=1+1.npz",
        "Street-2.npz",
        "street.npz",
    ]
    with (tmp_path / "out/objects.csv").open(encoding="utf-8-sig") as file:
        assert next(csv.DictReader(file))["image"] == "'=1+1.jpg"
    assert not [path for path in (tmp_path / "data").rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--model", "yolov99"], "no model 'yolov99'"),
        (["--model", "runs/best.pt"], "runs/best.pt"),
        (["--classes", "dragon"], "no class 'dragon'"),
        (["--labels", "nowhere"], "nowhere"),
        (["--method", "magic"], "magic"),
        (["--size", 2**40], "out of range"),
        (["--out", "street.jpg"], "cannot write in street.jpg"),
        (["--detach"], "SEEWHY_REDIS_URL"),
        (["--server", "127.0.0.1:1"], "takes a model's name"),
        (["absent.jpg"], "absent.jpg: No such file"),
    ],
)
def test_bad_input_exits_with_2(explain, driving, arguments, cause):
    shutil.copy(driving / "images/hag_23.jpg", "street.jpg")
    status, _, errors = explain("street.jpg", *arguments)
    assert status == 2
    assert cause in errors


def test_a_bad_setting_is_named(seewhy, monkeypatch):
    monkeypatch.setenv("SEEWHY_THREADS", "many")
    status, _, errors = seewhy("models", "list")
    assert status == 2
    assert "SEEWHY_THREADS" in errors


def test_models_list(seewhy, shared, monkeypatch):
    monkeypatch.setenv("SEEWHY_MODEL_DIR", str(shared / "models"))
    models = {m["name"]: m for m in json.loads(seewhy("models", "list", "--json")[1])["models"]}
    assert (models["yolov5n"]["present"], models["yolov5n"]["licence"]) == (True, "AGPL-3.0")


def test_help_imports_nothing_heavy():
    code = "import sys, seewhy.cli; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "numpy", "grpc", "pydantic", "rich", "google.protobuf"} & set(modules)


def test_a_command_contacts_no_one_and_leaves_nothing_but_its_output(
    shared, driving, tmp_path, program
):
    (home := tmp_path / "home").mkdir()
    command = [
        program("strace"),
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=connect,sendto",
        "-o",
        tmp_path / "trace",
    ]
    command += [sys.executable, "-m", "seewhy", "detect", "explain", "--out", tmp_path / "out"]
    command += [driving / "images/hag_23.jpg", "--model", shared / "models/yolov5n.pt"]
    env = {"HOME": str(home), "TMPDIR": str(home), "PATH": os.environ["PATH"]}
    subprocess.run(command, env=env, cwd=home, check=True, capture_output=True)
    trace = (tmp_path / "trace").read_text()
    assert "AF_UNIX" in trace
    assert "AF_INET" not in trace
    assert list(home.rglob("*")) == []
