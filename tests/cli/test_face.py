import csv
import json
import os
import re
import shutil
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from deploy.processes import free_port
from seewhy.cli.face_demo import demonstrate
from seewhy.cli.session import connect
from seewhy.inference import weights
from seewhy.reports.page import write_page
from seewhy.settings import Settings
from tests.face.small_embedder import write_embedder


@pytest.fixture
def face(seewhy, shared, tmp_path, monkeypatch):
    """Runs among a0.jpg to a3.jpg of one person, b0.jpg to b3.jpg of another, and wall.png."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SEEWHY_MODEL_DIR", str(shared / "models"))
    monkeypatch.setenv("SEEWHY_DATA_DIR", str(tmp_path / "data"))
    for letter, person in (("a", "Abdullah_Gul"), ("b", "Amelia_Vega")):
        for number, path in enumerate(sorted(shared.glob(f"data/faces/{person}/*"))):
            shutil.copy(path, f"{letter}{number}.jpg")
    Image.new("RGB", (200, 200), "tan").save("wall.png")
    write_embedder(tmp_path / "small.onnx")
    return lambda *arguments: seewhy("face", *arguments)


@pytest.fixture
def labelled(face, tmp_path):
    names = [f"{letter}{number}.jpg" for letter in "ab" for number in range(4)]
    rows = [f"{a},{b},{int(a[0] == b[0])},={a[0]}" for a, b in combinations(names, 2)]
    (tmp_path / "pairs.csv").write_text("\n".join(["image_a,image_b,same,site", *rows]))
    return "pairs.csv"


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_a_whole_explanation_stays_on_this_machine_and_leaves_nothing(face, program, tmp_path):
    """In a process of its own, so that what libraries do as they load is seen too."""
    home, before = tmp_path / "home", set(tmp_path.rglob("*"))
    home.mkdir()
    calls = "trace=connect,sendto,sendmsg,sendmmsg,openat,creat"
    script = "import sys; from seewhy.cli import main; from seewhy.face.models import onnx_embedder"
    script += "; from pathlib import Path; onnx_embedder.OnnxEmbedder(Path('small.onnx')); main()"
    command = [program("strace"), "-f", "--seccomp-bpf", "-e", calls, "-o", home / "trace"]
    command += [sys.executable, "-Bc", script, "face", "explain", "a0.jpg", "a1.jpg", "--json"]
    env = os.environ | {"HOME": str(home), "TMPDIR": str(home), "SEEWHY_LOG_LEVEL": "debug"}
    done = subprocess.run([*command, "--samples", "26"], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")

    trace = (home / "trace").read_text()
    assert "AF_UNIX" in trace
    addresses = re.findall(r'inet_addr\("(.*?)"|inet_pton\(AF_INET6, "(.*?)"', trace)
    assert {"".join(address) for address in addresses} <= {"127.0.0.1", "::1"}
    created = map(Path, re.findall(r'"([^"]*)", [A-Z_|]*O_CREAT', trace))
    left = {path for path in {*created, *tmp_path.rglob("*")} - before if path.is_file()}
    # MediaPipe imports matplotlib, which lists the machine's fonts once.
    assert {path for path in left if not path.match("matplotlib/fontlist-*")} == {home / "trace"}

    response = json.loads(done.stdout)
    assert (response["same_person"], response["leading_variant"]) == (True, "shapley")
    assert sum(r["shapley"] for r in response["regions"]) == pytest.approx(response["score"])
    assert sum(r["selected"] for r in response["regions"]) == 8
    assert all({"name", "delta", "s0", "s1", "s_avg"} <= r.keys() for r in response["regions"])
    assert "png" not in done.stdout


def test_a_users_model_gives_a_score_and_no_verdict_until_it_is_calibrated(
    face, labelled, tmp_path
):
    explain = "explain", "a0.jpg", "b0.jpg", "--model", "small.onnx", "--json"
    response = json.loads(face(*explain, "--out", "one")[1])
    assert "same_person" not in response
    assert "no verdict" in response["summary"]
    maps = np.load("one/maps.npz")
    assert sorted(np.unique(maps["shapley_b"])) == pytest.approx(
        sorted(float(row["shapley"]) for row in table(tmp_path / "one/regions.csv"))
    )

    assert face("calibrate", labelled, "--model", "small.onnx", "--fmr", 0.25, "--out", "c")[0] == 0
    scores = table(tmp_path / "c/scores.csv")
    assert sum(row["same_person"] == "1" for row in scores if row["same"] == "0") == 4
    response = json.loads(face(*explain, "--calibration", "c/calibration.json")[1])
    assert response["same_person"] == (scores[3]["same_person"] == "1")
    assert response["probability"] == pytest.approx(float(scores[3]["probability"]), abs=1e-4)
    status, _, said = face("explain", "a0.jpg", "b0.jpg", "--calibration", "c/calibration.json")
    assert (status, "calibration is for small.onnx" in said) == (2, True)


def test_a_bad_photo_fails_only_its_own_pairs(face, tmp_path):
    rows = "a0.jpg,a1.jpg", "a0.jpg,wall.png", "gone.jpg,a0.jpg", "a0.jpg,", "a0.jpg,b0.jpg"
    (tmp_path / "pairs.csv").write_text("\n".join(["image_a,image_b", *rows]))
    status, output, said = face("verify", "pairs.csv", "--json", "--out", "out")
    pairs = json.loads(output)["pairs"]
    assert (status, [p.get("same_person") for p in pairs]) == (2, [True, None, None, None, False])
    assert ["score" in pair for pair in pairs] == [True, False, False, False, True]
    assert "wall.png: no face found" in said
    assert "gone.jpg: No such file" in said
    assert table(tmp_path / "out/scores.csv")[1]["score"] == ""
    assert face("verify", "pairs.csv", "--json", "--request-id", "queued")[1] == output
    assert not [path for path in tmp_path.glob("data/**/*") if path.is_file()]


def test_an_audit_is_split_by_group(face, labelled, tmp_path):
    audit = "audit", labelled, "--model", "small.onnx", "--pairs-per-outcome", 2
    assert "no threshold" in face(*audit)[2]
    status, output, _ = face(*audit, "--fmr", 0.25, "--json", "--out", "out")
    response = json.loads(output)
    everyone, *groups = response["audit"]
    assert (status, [group["value"] for group in groups]) == (0, ["=a", "=b"])
    assert [group["false_rejections"]["pair_count"] for group in groups] == [6, 6]
    assert [group["false_matches"].get("rate") for group in groups] == [0.25, None]

    errors = everyone["false_matches"]
    drawn = [p for p in response["pairs"] if p["one_sided"] and p["same_person"] > p["same"]]
    first = errors["drivers"][0]
    assert errors["explained_count"] == len(drawn) > 0
    assert first["in_errors"] == pytest.approx(
        np.mean([p["one_sided"][first["name"]] for p in drawn])
    )
    assert table(tmp_path / "out/drivers.csv")[0]["region"] == first["name"]
    assert table(tmp_path / "out/scores.csv")[0]["site"] == "'=a"


def test_saved_concepts_are_used_in_explanations(face, tmp_path):
    polygons = {"brow": [10, 54, 9, 284], "middle": [9, 234, 2, 454], "jaw": [2, 172, 152, 397]}
    (tmp_path / "regions.json").write_text(json.dumps({"polygons": polygons}))
    status, output, said = face(
        *("concepts", "a0.jpg", "b0.jpg", "wall.png", "--exact", "--top", 2),
        *("--regions", "regions.json", "--out", "out", "--json"),
    )
    ranking = json.loads(output)
    assert (status, ranking["failed_count"], "wall.png" in said) == (2, 1, True)
    assert sum(region["points"] for region in ranking["ranking"]) == 2 * (3 + 2 + 1)
    assert "middle" in ranking["concepts"]
    explain = "explain", "a0.jpg", "a1.jpg", "--concepts", "out/concepts.json", "--published-only"
    regions = json.loads(face(*explain, "--json")[1])["regions"]
    assert {region["name"] for region in regions} == set(ranking["concepts"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("explain a0.jpg wall.png", "wall.png: no face found"),
        ("explain a0.jpg small.onnx", "small.onnx: not an image"),
        ("explain a0.jpg a1.jpg --paste ears", "no region 'ears'"),
        ("explain a0.jpg a1.jpg --threshold nan", "threshold must be from -1 to 1"),
        ("explain a0.jpg a1.jpg --samples 99999", "from 0 to 16,384"),
        ("explain a0.jpg a1.jpg --model yolov5n", "does not hold FaceNet's weights"),
        ("concepts wall.png", "no photo can be used"),
        ("concepts a0.jpg --top 14", "from 1 to 13"),
        ("calibrate pairs.csv", "needs 100 usable pairs"),
        ("audit pairs.csv --fmr 0.2 --threshold 0.3", "give no threshold"),
        ("audit pairs.csv --group age", "no column 'age'"),
    ],
)
def test_bad_input_exits_2_and_names_the_cause(face, labelled, arguments, message):
    status, output, said = face(*arguments.split())
    assert (status, output) == (2, "")
    assert message in said


def test_too_much_work_is_refused_before_any_photo_is_stored(face, monkeypatch, tmp_path):
    monkeypatch.setenv("SEEWHY_MAX_FACE_EMBEDDINGS", "10000")
    status, _, said = face("concepts", "a0.jpg", "a1.jpg", "--exact", "--model", "small.onnx")
    assert (status, "16,384 embeddings" in said) == (2, True)
    assert not list(tmp_path.glob("data/uploads/*"))


def test_without_weights_the_error_names_the_files_and_the_demo_says_so(
    face, tmp_path, monkeypatch
):
    closed = f"http://127.0.0.1:{free_port()}"
    for name, file in (("facenet-casia-webface", "f.pt"), ("face_landmarker", "f.task")):
        monkeypatch.setitem(weights.CATALOGUE, name, weights.Published(f"{closed}/{file}", ""))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("SEEWHY_MODEL_DIR", str(tmp_path / "models"))
    monkeypatch.setenv("SEEWHY_CACHE_DIR", str(tmp_path / "cache"))
    status, _, said = face("explain", "a0.jpg", "a1.jpg")
    assert status == 3
    for part in ("facenet-casia-webface.pt", "face_landmarker.task", str(tmp_path / "models")):
        assert part in said
    with connect(None, ["face"], Settings()) as session:
        write_page(tmp_path / "demo.html", "", [demonstrate(session, tmp_path)[0]])
    assert "The demo left out the part on faces" in (tmp_path / "demo.html").read_text()


def test_the_service_loads_no_model_until_it_is_called():
    heavy = "{'torch', 'mediapipe', 'onnxruntime', 'matplotlib'}"
    script = f"import sys, seewhy.face.service; sys.exit(len({heavy} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
