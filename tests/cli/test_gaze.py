"""The gaze commands, as a user runs them."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from seewhy.gaze.simulation import object_places, simulate

QUICK = "--size", "800x600", "--states", "1-3", "--restarts", 8


@pytest.fixture
def data(tmp_path):
    simulate(participants=10, stimuli=4).table.to_csv(path := tmp_path / "study.csv", index=False)
    return path


def test_read_gives_one_table_that_reads_back_unchanged(seewhy, shared, tmp_path):
    files = sorted((shared / "data/trackers").glob("[det]*"))
    status, output, errors = seewhy("gaze", "read", *files, "--out", tmp_path / "a", "--json")
    reading = json.loads(output)["reading"]
    assert (status, reading["fixation_count"], reading["dropped"]) == (0, "1469", {"other eye": 2})
    assert "2 other eye" in errors
    first = (tmp_path / "a/fixations.csv").read_text()
    assert first.startswith("participant,stimulus,trial,x,y,duration,start,")
    seewhy("gaze", "read", tmp_path / "a/fixations.csv", "--out", tmp_path / "b")
    assert (tmp_path / "b/fixations.csv").read_text() == first


def test_read_goes_on_past_bad_files_and_an_analysis_does_not(seewhy, data, tmp_path):
    (bad := tmp_path / "bad.csv").write_text("a,b\n1,2\n")
    status, _, errors = seewhy(
        "gaze", "read", bad, data, tmp_path / "absent", "--out", tmp_path / "a"
    )
    assert (status, len(pd.read_csv(tmp_path / "a/fixations.csv"))) == (2, 800)
    assert "bad.csv has no column" in errors
    assert "there is no file" in errors
    assert seewhy("gaze", "fit", data, bad, "--out", tmp_path / "b")[0] == 2
    assert not list((tmp_path / "b").iterdir())


def test_analyze_then_score_then_map_the_groups(seewhy, data, tmp_path, monkeypatch):
    monkeypatch.setenv("SEEWHY_DATA_DIR", str(store := tmp_path / "store"))
    status, output, _ = seewhy("gaze", "analyze", data, *QUICK, "--out", out := tmp_path / "out")
    people = pd.read_csv(out / "participants.csv")
    assert (status, list(people)[:4]) == (0, ["participant", "group", "ab_scale", "entropy"])
    assert people.groupby("strategy")["group"].unique().map(list).tolist() == [[2], [1]]
    assert "differ on the other half" in output
    assert not [path for path in store.rglob("*") if path.is_file()]

    viewings, moves = pd.read_csv(out / "viewings.csv"), pd.read_csv(out / "transitions.csv")
    means = viewings.groupby("participant")["entropy_overall"].mean()
    assert np.allclose(means, people["entropy"])
    rows = moves.groupby(["stimulus", "participant", "group", "from"], dropna=False)
    assert np.allclose(rows["probability"].sum(), 1)
    assert pd.read_csv(out / "tests.csv")["circular"].tolist() == ["no", *["yes"] * 4]

    # A decoded fixation lies nearest the region that it was given.
    decoded = pd.read_csv(out / "decoded.csv").merge(people[["participant", "group"]])
    regions = pd.read_csv(out / "regions.csv").dropna(subset="group").drop(columns="participant")
    regions = regions.rename(columns={"region": "group_region"})
    fixations = pd.read_csv(data).assign(
        fixation=lambda t: t.groupby(["participant", "trial"]).cumcount() + 1
    )
    both = decoded.merge(regions).merge(fixations, on=["participant", "trial", "fixation"])
    assert len(both) == 800
    assert np.hypot(both["x_x"] - both["x_y"], both["y_x"] - both["y_y"]).median() < 70

    seewhy("gaze", "score", data, "--groups", out / "groups.json", "--out", tmp_path / "scores")
    assert np.allclose(pd.read_csv(tmp_path / "scores/scores.csv")["ab_scale"], people["ab_scale"])

    seewhy(
        "gaze",
        "attention",
        data,
        "--size",
        "800x600",
        "--groups",
        out / "participants.csv",
        "--out",
        tmp_path / "maps",
    )
    index = pd.read_csv(tmp_path / "maps/maps.csv")
    values = np.load(tmp_path / "maps" / index["file"][0])["map"]
    assert (len(index), values.shape) == (8, (600, 800))
    peak = np.unravel_index(values.argmax(), values.shape)[::-1]
    assert np.hypot(*(peak - object_places(4)[0, 0])) < 25


def test_saved_fits_give_the_same_analysis(seewhy, data, tmp_path):
    _, output, _ = seewhy("gaze", "fit", data, *QUICK, "--out", tmp_path / "fit", "--json")
    fitted = json.loads(output)
    assert (fitted["groups"], len(fitted["stimuli"][0]["models"]["individuals"])) == ([], 10)
    assert "group" not in fitted["participants"][0]
    assert not (tmp_path / "fit/groups.json").exists()
    direct, reused = (
        json.loads(seewhy("gaze", "analyze", data, *QUICK, "--splits", 2, "--json", *more)[1])
        for more in ([], ["--models", tmp_path / "fit/models.json"])
    )
    assert direct["participants"] == reused["participants"]


def test_scoring_leaves_out_what_the_groups_never_saw(seewhy, data, tmp_path):
    seewhy("gaze", "analyze", data, *QUICK, "--splits", 0, "--out", tmp_path / "out")
    table = pd.read_csv(data)
    table.loc[table["participant"] == "p01", "stimulus"] = "elsewhere"
    table.to_csv(new := tmp_path / "new.csv", index=False)
    scores = json.loads(seewhy("gaze", "score", new, "--groups", tmp_path / "out", "--json")[1])
    assert scores["unknown_stimuli"] == ["elsewhere"]
    assert ["ab_scale" in person for person in scores["participants"][:2]] == [False, True]

    table.assign(stimulus="elsewhere").to_csv(new, index=False)
    status, _, errors = seewhy("gaze", "score", new, "--groups", tmp_path / "out")
    assert (status, "formed on other stimuli" in errors) == (2, True)
    assert (
        "same groups" in seewhy("gaze", "score", data, "--groups", tmp_path / "out/models.json")[2]
    )


def test_fixed_regions_durations_and_pictures_sizes(seewhy, data, tmp_path):
    (regions := tmp_path / "regions.csv").write_text(
        "X;Y;Width;Height\n200;300;400;600\n600;300;400;600\n"
    )
    _, output, _ = seewhy("gaze", "fit", data, "--regions", regions, "--json")
    model = json.loads(output)["stimuli"][0]["models"]["individuals"][0]
    assert [region["mean"] for region in model["hmm"]["regions"]] == [[200, 300], [600, 300]]

    Image.new("RGB", (700, 600)).save(picture := tmp_path / "any.png")
    seewhy(
        "gaze",
        "fit",
        data,
        *QUICK[2:],
        "--duration",
        "--images",
        picture,
        "--out",
        tmp_path / "out",
    )
    assert pd.read_csv(tmp_path / "out/regions.csv")["duration"].mean() == pytest.approx(250, 0.1)
    dropped = json.loads((tmp_path / "out/run.json").read_text())["reading"]["dropped"]
    assert dropped == {"off the image": (pd.read_csv(data)["x"] > 700).sum()}


def test_a_maps_name_cannot_leave_the_folder_or_take_anothers(seewhy, tmp_path):
    (path := tmp_path / "a.csv").write_text("stimulus,x,y\n../up,9,9\nUp.png,50,50\n=1+1,5,5\n")
    seewhy("gaze", "attention", path, "--size", "60x60", "--out", tmp_path / "out")
    assert len(list((tmp_path / "out").glob("*.npz"))) == 3
    assert "'=1+1" in (tmp_path / "out/maps.csv").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--groups", 11], "cannot form 11 groups from 10"),
        (["--groups", "two"], "--groups takes a number or a range"),
        (["--states", "5-2"], "within 1-30"),
        (["--restarts", 10**12], "--restarts cannot be"),
        (["--size", "800"], "WIDTHxHEIGHT"),
        (["--size", "80x60"], "off the image"),
        (["--screen", "1024x768"], "needs --size"),
        (["--column", "height=x"], "no column can stand for 'height'"),
        (["--by", "age"], "no column 'age'"),
        (["--prior", "image"], "give --size"),
        (["--spread", "nan"], "a spread"),
        (["--detach"], "--detach needs"),
    ],
)
def test_bad_options_exit_2_with_the_cause(seewhy, data, arguments, message):
    status, _, errors = seewhy("gaze", "analyze", data, *arguments)
    assert (status, message in errors) == (2, True), errors


def test_too_much_work_is_refused_before_it_starts(seewhy, data, monkeypatch):
    monkeypatch.setenv("SEEWHY_MAX_GAZE_HOURS", "0.001")
    status, _, errors = seewhy("gaze", "fit", data, "--restarts", 10_000)
    assert (status, "SEEWHY_MAX_GAZE_HOURS" in errors) == (2, True)


def test_a_folder_is_read_without_the_results_that_lie_in_it(seewhy, data, tmp_path):
    for name in "first", "second":
        assert "Kept 800 " in seewhy("gaze", "read", tmp_path, "--out", tmp_path / name)[2]


def test_an_input_is_never_overwritten(seewhy, data, tmp_path):
    before = data.rename(path := tmp_path / "fixations.csv").read_bytes()
    assert seewhy("gaze", "read", path, "--out", tmp_path)[0] == 2
    assert path.read_bytes() == before
