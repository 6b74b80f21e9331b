"""`seewhy detect faithfulness`, `counterfactual` and `audit`, and their reports in a browser."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

HOSTILE = '=<img src=x onerror="document.title=1">'
VEHICLES = "car,bus,truck"


@pytest.fixture
def detect(seewhy, shared, driving, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, source in {HOSTILE: "hag_23", "second": "hag_16"}.items():
        shutil.copy(driving / f"images/{source}.jpg", f"{name}.jpg")
    Image.new("RGB", (160, 90)).save("empty.jpg")
    options = ["--model", shared / "models/yolov5n.pt", "--size", 320, "--classes", VEHICLES]
    options += ["--pool", VEHICLES, "--out", "out"]
    return lambda command, *more: seewhy("detect", command, *options, *more)


@pytest.fixture
def report(browser, tmp_path):
    page, troubles = browser.new_page(), []
    page.on("pageerror", troubles.append)
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or troubles.append(r.url))

    def text():
        page.goto((tmp_path / "out/report.html").as_uri())
        assert (troubles, page.locator("img[src=x]").count()) == ([], 0)
        return page.locator("body").inner_text()

    return text


def rows(name):
    with Path("out", name).open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_faithfulness_of_our_maps_the_users_and_attention(detect, report):
    assert detect("explain", ".", "--method", "fullgrad-cam++")[0] == 0
    shutil.move("out", HOSTILE)
    Path("gaze").mkdir()
    for path in Path(HOSTILE).glob("*.npz"):
        Image.fromarray((255 * np.load(path)["map"]).astype(np.uint8)).save(f"gaze/{path.stem}.png")
    images = sorted(Path().glob("*.jpg"))
    status, output, _ = detect(
        *("faithfulness", *images, "--steps", 6, "--maps", HOSTILE, "--json"),
        *("--attention", "gaze", "--fit-hag-xai", "--test", "deletion"),
    )
    response = json.loads(output)
    areas = {each["map"]: each["area"]["value"] for each in response["curves"]}
    likeness = {each["map"]: each["r"]["value"] for each in response["plausibility"]}
    assert (status, response["image_count"], response["no_target_count"]) == (0, 3, 1)
    assert list(areas) == [
        "default",
        "fullgrad-cam++",
        HOSTILE,
        "attention",
        "hag-xai",
        "box-gaussian",
        "random",
    ]
    assert areas["default"] < areas["fullgrad-cam++"] < areas["random"]
    assert areas[HOSTILE] == pytest.approx(areas["fullgrad-cam++"], abs=0.02)
    assert likeness["fullgrad-cam++"] > 0.99 > likeness["hag-xai"] > 0.5 > likeness["random"]
    assert f"'{HOSTILE}" in {row["map"] for row in rows("scores.csv")}
    assert len(rows("curves.csv")) == 2 * 7 * 6
    assert HOSTILE in report()
    assert (
        detect("explain", "second.jpg", "--method", "hag-xai", "--hag-xai", "out/hag-xai.json")[0]
        == 0
    )


def test_a_bad_map_fails_only_its_own_image(detect):
    Path("mine").mkdir()
    np.save("mine/second.npy", np.full((9, 16), np.nan))
    np.save("mine/empty.npy", np.ones((16, 9)))
    np.save(f"mine/{HOSTILE}.npy", np.ones((9, 16)))
    status, output, errors = detect("faithfulness", ".", "--steps", 2, "--maps", "mine", "--json")
    (good,) = (image for image in json.loads(output)["images"] if "error" not in image)
    assert status == 2
    assert "second.npy: the map holds NaN" in errors
    assert "empty.npy: the map is 9×16" in errors
    assert [each["map"] for each in good["maps"] if each["is_constant"]] == ["mine"]


def test_counterfactual_blocks_and_their_images(detect, report):
    assert detect("counterfactual", f"{HOSTILE}.jpg", "empty.jpg", "--conf", 0.5)[0] == 0
    (*blocks, no_hit), saved = rows("blocks.csv"), sorted(Path("out/images").iterdir())
    assert (no_hit["image"], no_hit["changed"]) == ("empty.jpg", "")
    changed = [block for block in blocks if block["changed"].lower() == "true"]
    assert len(blocks) % 20 == 0
    assert 0 < len(changed) == len(saved) < len(blocks)
    assert HOSTILE in report()
    found = json.loads(detect("explain", saved[0], "--conf", 0.5, "--json")[1])["summary"]
    assert found["detection_count"] < len(blocks) / 20


def test_audit(detect, report, driving):
    images = sorted(driving.glob("images/*"))[:6]
    status, output, _ = detect(
        "audit", *images, "--labels", driving / "labels", "--max-explained", 4, "--json"
    )
    response = json.loads(output)
    summary, everything = response["summary"], response["slices"][0]
    assert status == 0
    assert sum(each["count"] for each in response["causes"]) == summary["miss_count"] > 4
    assert everything["recall"]["low"] < summary["recall"] < everything["recall"]["high"]
    assert {row["factor"] for row in rows("slices.csv")} == {
        "all",
        "size",
        "position",
        "brightness",
        "crowding",
        "class",
    }
    assert 0 < response["all_misses"]["tried_count"] <= 4
    assert "score too low" in report()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["audit"], "--labels"),
        (["faithfulness", "--maps", "nowhere"], "no such folder"),
        (["faithfulness", "--fit-hag-xai"], "needs attention maps"),
        (["explain", "--method", "hag-xai"], "needs a fit"),
        (["explain", "--method", "d-rise", "--masks", 10**6], "give 1 to 20,000"),
    ],
)
def test_bad_input_exits_with_2(detect, arguments, cause):
    status, _, errors = detect(*arguments, "second.jpg")
    assert status == 2
    assert cause in errors
