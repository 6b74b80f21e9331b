"""The face report, in a real browser."""

import json
import shutil
from io import BytesIO

import numpy as np
from PIL import Image

from tests.face.small_embedder import write_embedder

MARKUP = '<b onmouseover="x">&'


def test_the_report_paints_what_the_numbers_say(seewhy, shared, tmp_path, browser, monkeypatch):
    monkeypatch.setenv("SEEWHY_MODEL_DIR", str(shared / "models"))
    a, b = sorted(shared.glob("data/faces/*/*.jpg"))[0:9:8]
    a = shutil.copy(a, tmp_path / f"{MARKUP}.jpg")
    model = write_embedder(tmp_path / "small.onnx")
    options = "--model", model, "--paste", "eyes", "--faithfulness", "--out", tmp_path, "--json"
    response = json.loads(seewhy("face", "explain", a, b, *options)[1])
    page, fetched = browser.new_page(viewport={"width": 1200, "height": 900}), []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())

    assert all(url.startswith(("file:", "data:")) for url in fetched)
    assert page.locator("b").count() == 0
    text = page.inner_text("body")
    for expected in (MARKUP, response["summary"], response["after_paste"]["summary"]):
        assert expected in text
    first = page.locator("figure").first.get_attribute("data-variant")
    assert first == response["faithfulness"][0]["variant"] == response["leading_variant"]
    assert page.locator(".contributions").first.locator("tr").count() == 8

    maps = np.load(tmp_path / "maps.npz")
    for variant in ("s0", "s1", "s_avg"):
        for index, side in enumerate("ab"):
            shot = page.locator(f"[data-variant={variant}] img").nth(index).screenshot()
            seen = np.asarray(Image.open(BytesIO(shot)).convert("RGB").resize((160, 160)), int)
            values, warmth = maps[f"{variant}_{side}"], seen[..., 0] - seen[..., 2]
            strongest = np.abs(values).max()
            assert warmth[values == values.max()].mean() > 100 * values.max() / strongest
            assert warmth[values == values.min()].mean() < 30 * values.min() / strongest
