"""The report, in a real browser."""

import shutil
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

HOSTILE = '<img src=x onerror="document.title=1">&"'


@pytest.fixture
def page(seewhy, shared, driving, tmp_path, browser):
    shutil.copy(driving / "images/hag_23.jpg", image := tmp_path / f"{HOSTILE}.jpg")
    # Two of the four cars, and one that is not there.
    lines = ["0 0.890 0.548 0.216 0.269", "0 0.121 0.561 0.229 0.25", "0 0.5 0.85 0.1 0.1"]
    (tmp_path / "labels.txt").write_text("\n".join(lines))
    (tmp_path / "classes.txt").write_text("car")
    status, *_ = seewhy(
        *("detect", "explain", image, "--model", shared / "models/yolov5n.pt", "--classes", "car"),
        *("--labels", tmp_path / "labels.txt", "--out", tmp_path / "out"),
    )
    assert status == 0
    page, troubles = browser.new_page(viewport={"width": 1072, "height": 1200}), []
    page.on("pageerror", troubles.append)
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or troubles.append(r.url))
    page.goto((tmp_path / "out/report.html").as_uri())
    yield page
    assert troubles == []


def picture(page):
    return np.asarray(
        Image.open(BytesIO(page.locator(".card svg").screenshot())).convert("RGB"), int
    )


def test_hits_are_green_misses_blue_and_false_alarms_red(page):
    for outcome, count, channel in (("false-alarm", 2, 0), ("hit", 2, 1), ("miss", 1, 2)):
        boxes = page.locator(f"rect.{outcome}")
        stroke = boxes.first.evaluate(
            "box => getComputedStyle(box).stroke.match(/\\d+/g).map(Number)"
        )
        assert (boxes.count(), np.argmax(stroke)) == (count, channel)


def test_a_click_on_an_object_shows_its_own_map(page):
    page.get_by_role("button", name="no map").click()
    bare = picture(page)

    def heat():
        change = np.abs(picture(page) - bare).sum(2)
        return change[260:385, 20:230].mean(), change[250:385, 890:1010].mean()

    page.locator("rect.hit").evaluate_all(
        "boxes => boxes.forEach(b => b.id = b.x.baseVal.value < 99 ? 'left' : 'right')"
    )
    page.locator("#left").click()
    left, right = heat()
    assert left > 30 > 10 * right
    page.locator("#right").click()
    left, right = heat()
    assert right > 30 > 10 * left
    page.locator("#right").click()
    assert min(heat()) > 20
    page.locator("rect.miss").click()
    assert max(heat()) < 3
    assert "missed" in page.locator(".status").inner_text()


def test_a_files_name_stays_text(page):
    assert page.locator("h3").inner_text().endswith(f"{HOSTILE}.jpg")
    assert (page.locator("img").count(), page.title()) == (0, "What the detector saw")
