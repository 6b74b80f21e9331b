"""Runs the manual's examples as they stand. The other pages' are run beside their subjects."""

import re
import shlex
import shutil
from itertools import combinations
from pathlib import Path

import pytest
from PIL import Image

from seewhy.gaze.simulation import simulate

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
# For time, and because these files are few.
SMALLER = {
    "detect": ["--size", "192"],
    "face explain": ["--published-only"],
    "face calibrate": ["--fmr", "0.1"],
    "face concepts": ["--samples", "32"],
}


@pytest.fixture(scope="module")
def models(shared, tmp_path_factory):
    """The nano detector stands in for the default one, which would be a download."""
    folder = tmp_path_factory.mktemp("models")
    for path in (shared / "models").iterdir():
        (folder / path.name).symlink_to(path)
    (folder / "yolov5s.pt").symlink_to(shared / "models/yolov5n.pt")
    return folder


@pytest.fixture
def readers_files(shared, driving, models, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SEEWHY_MODEL_DIR", str(models))
    for name in "photos", "labels", "exports", "pictures", "faces":
        Path(name).mkdir()
    street = driving / "images/b1ca8418-84a133a0.jpg"
    for name in "street.jpg", "photos/street.jpg":
        shutil.copy(street, name)
    Path("images").symlink_to("photos")
    shutil.copy(driving / f"labels/{street.stem}.txt", "labels/street.txt")
    shutil.copy(driving / "classes.txt", "labels")

    people = [
        sorted(shared.glob(f"data/faces/{name}/*")) for name in ("Abdullah_Gul", "Amelia_Vega")
    ]
    shutil.copy(people[0][0], "faces/a.jpg")
    for name, path in ("a.jpg", people[0][0]), ("b.jpg", people[0][1]):
        shutil.copy(path, name)
    pairs = combinations(people[0][:4] + people[1][:4], 2)
    rows = "".join(f"{a},{b},{int(a.parent == b.parent)},lab\n" for a, b in pairs)
    Path("pairs.csv").write_text("image_a,image_b,same,site\n" + rows)

    table = simulate(participants=8, stimuli=2).table.drop(columns="strategy")
    for name in "study.csv", "exports/study.csv":
        table.to_csv(name, index=False)
    for stimulus in table["stimulus"].unique():
        Image.new("RGB", (800, 600), "tan").save(f"pictures/{stimulus}.png")


@pytest.mark.parametrize(
    "page",
    [
        "../README",
        "detection",
        "labels",
        "faithfulness",
        "audit",
        "api",
        "face",
        "face-library",
        "gaze",
        "gaze-library",
    ],
)
def test_a_pages_examples(page, readers_files, seewhy):
    text, names, count = (ROOT / f"docs/{page}.md").read_text(), {}, 0
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(block, names)
            count += 1
        for line in re.findall(r"^seewhy (.*)", block.replace("\\\n", ""), re.MULTILINE):
            arguments = shlex.split(line, comments=True)
            more = next((v for start, v in SMALLER.items() if line.startswith(start)), [])
            status, _, errors = seewhy(*arguments, *more)
            assert status == 0, errors
            assert Path(arguments[arguments.index("--out") + 1], "report.html").is_file()
            count += 1
    assert count


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
