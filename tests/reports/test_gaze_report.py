"""The gaze report, in a browser."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from seewhy.cli.gaze_demo import demonstrate
from seewhy.cli.session import connect
from seewhy.gaze.simulation import object_places, simulate
from seewhy.reports.gaze_pictures import ellipse
from seewhy.reports.page import write_page
from seewhy.v1.gaze_models_pb2 import HmmRegion


@pytest.fixture
def page(browser):
    page = browser.new_page()
    yield page
    page.close()


def test_the_demo_draws_regions_and_heat_on_the_objects(page, tmp_path):
    with connect(None, ["gaze"]) as session:
        section, response = demonstrate(session, tmp_path)
    write_page(tmp_path / "report.html", "demo", [section])
    page.goto((tmp_path / "report.html").as_uri())
    assert "simulated" in page.inner_text("strong")
    assert len({(p.group, p.conditions["strategy"]) for p in response.participants}) == 2
    assert page.locator(".chart rect.g1").count() > 0 < page.locator(".chart rect.g2").count()

    card = page.locator(".stimulus", has_text="scene1").first
    regions, heat = card.locator("svg.frame").all()[:2]
    picture = np.asarray(Image.open(BytesIO(heat.screenshot())).convert("RGB"), dtype=int)
    frame, places = regions.bounding_box(), object_places(1)[0]
    scale = frame["width"] / 800
    for box in (each.bounding_box() for each in regions.locator("ellipse").all()):
        centre = [
            box[at] + box[side] / 2 - frame[at] for at, side in (("x", "width"), ("y", "height"))
        ]
        assert np.hypot(*(places - np.divide(centre, scale)).T).min() < 20
    yellow = np.argwhere(picture[..., 1] - picture[..., 2] > 40).mean(axis=0)[::-1] / scale
    assert np.hypot(*(yellow - places[0])) < 20
    assert picture[-8, 8] == pytest.approx([0xC8, 0xD0, 0xD8], abs=3)  # the scene, as a JPEG
    assert card.locator("table.chain").first.locator("td").count() == 12


@pytest.mark.parametrize("command", ["read", "analyze", "attention"])
def test_users_text_stays_text(page, seewhy, tmp_path, command):
    markup = '"><img src=x id=injected>'
    table = simulate(participants=4, stimuli=2).table
    table[["participant", "stimulus", "strategy"]] += markup
    table.rename(columns={"strategy": markup}).to_csv(data := tmp_path / "a.csv", index=False)
    quick = ["--states", "1-2", "--restarts", 4, "--groups", "1-2"] * (command == "analyze")
    assert seewhy("gaze", command, data, *quick, "--out", tmp_path / "out")[0] == 0
    page.goto((tmp_path / "out/report.html").as_uri())
    assert page.locator("#injected").count() == 0
    assert markup in page.text_content("body")


def test_an_ellipse_spans_two_deviations_along_its_axes():
    flat = HmmRegion(mean=[0, 0, 200], covariance=[5, 4, 9, 4, 5, 9, 9, 9, 99])
    assert ellipse(flat) == pytest.approx((6, 2, 45))
