"""Fixations: their trials, their places, and the measures made from them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from seewhy.cli.session import Session
from seewhy.cli.study_demo import demonstrate
from seewhy.errors import InvalidInputError
from seewhy.reports.page import write_page
from seewhy.study.clocks import Clocks
from seewhy.study.fixations import read_fixations
from seewhy.study.options import Options
from seewhy.study.participants import gather
from seewhy.study.simulated_behaviour import Simulator
from seewhy.study.viewing import measure_gaze

LEFT, TOP = 312, 272  # of a 400 × 224 picture on the simulated screen


@pytest.fixture(scope="module")
def person(study):
    return gather(study, Simulator(study, 1).responses(0, 0)[0], 1).included[0]


@pytest.fixture
def read(services, study, person, tmp_path, save):
    def run(table, clocks=(), who=person, **options):
        path = save(tmp_path / "f.csv", table) if isinstance(table, list) else table
        return read_fixations(
            services, study, [who], [path], Clocks.read(clocks), Options(**options)
        )

    return run


def timed(person, clock=lambda time: time):
    """One fixation in each trial, whose x is the trial's number, and one after each trial."""
    return [
        {"participant": "SIM001", "x": LEFT + n, "y": TOP + 5, "start": clock(start)}
        for n, response in enumerate(person.responses.values())
        for start in (response.onset + 30, response.offset + 30)
    ]


def labels(person):
    return [[t.task, t.time, t.image, n, 5] for n, t in enumerate(person.responses)]


def placed(fixations):
    return fixations.table[["task", "time", "stimulus", "x", "y"]].to_numpy().tolist()


def test_a_fixation_goes_to_the_trial_in_which_it_begins(read, person):
    table = timed(person)
    found = read(
        [*table[:1], table[0] | {"x": LEFT - 1, "start": table[0]["start"] + 9}, *table[1:]]
    )
    assert placed(found) == labels(person)
    assert found.dropped == {"in no trial": 40, "off the image": 1}


def test_a_drifting_tracker_is_aligned_by_its_clocks(read, person, tmp_path, save):
    onsets = [response.onset for response in person.responses.values()]

    def clock(time):
        return round(5000 + (time - onsets[0]) * 1.002)

    with pytest.raises(InvalidInputError, match=r"80 in no trial.*--clocks"):
        read(timed(person, clock))
    ends = onsets[0] - 900, onsets[-1] + 9000
    moments = [{"participant": "sim001", "tracker_ms": clock(t), "unix_ms": t} for t in ends]
    assert placed(read(timed(person, clock), [save(tmp_path / "c.csv", moments)])) == labels(person)


@pytest.mark.parametrize(
    ("rows", "message"),
    [("P,5000,1.79917E+12", "rounded the time"), ("P,0,9000\nP,60000000,69000", "keep pace")],
)
def test_clocks_that_would_misplace_gaze_are_refused(tmp_path, rows, message):
    (path := tmp_path / "c.csv").write_text(f"participant,tracker_ms,unix_ms\n{rows}\n")
    with pytest.raises(InvalidInputError, match=message):
        Clocks.read([path])


def test_a_clock_in_scientific_notation_is_read_if_it_is_whole(tmp_path):
    (path := tmp_path / "c.csv").write_text("participant,tracker_ms,unix_ms\nP,5.0005E+03,9\n")
    assert Clocks.read([path]).moments == {"p": [(5000.5, 9)]}


def test_trial_times_that_a_spreadsheet_rounded_place_nothing(read, person):
    rounded = {
        trial: replace(each, onset=round(each.onset, -5), offset=round(each.offset, -5))
        for trial, each in person.responses.items()
    }
    assert any(each.onset < each.offset for each in rounded.values())
    with pytest.raises(InvalidInputError, match="a spreadsheet rounded the times"):
        read(timed(person), who=replace(person, responses=rounded))


def test_a_picture_shown_smaller_is_scaled_back(read, person):
    halved = {t: replace(r, place=(LEFT, TOP, 200, 112)) for t, r in person.responses.items()}
    found = read(timed(person), who=replace(person, responses=halved))
    assert found.table[["x", "y"]].to_numpy().tolist() == [[2 * n, 10] for n in range(40)]


def test_a_pictures_name_gives_the_task_and_time(read, person):
    pre, post = (f"{letter}01" for letter in person.order)
    names = f"{pre}-plain.jpg", rf"C:\lab\{post}-forward.JPG", f"{pre}-original", f"{pre}-variant"
    table = [
        {"participant": "sim001", "image": name, "x": LEFT + n, "y": TOP}
        for n, name in enumerate([*names, names[2], "C02-map.jpg", "practice.jpg"])
    ]
    found = read(table, screen=(1024, 768))
    assert placed(found) == [
        ["detection", "", pre, 0, 0],
        ["forward", "post", post, 1, 0],
        *(["counterfactual", "pre", pre, n, 0] for n in (2, 3, 4)),
        ["training", "", "C02", 5, 0],
    ]
    assert found.dropped == {"in no trial": 1}


def test_an_eyelink_report_needs_the_screen(read):
    names = "RECORDING_SESSION_LABEL", "TRIAL_INDEX", "image", "CURRENT_FIX_X", "CURRENT_FIX_Y"
    table = [dict(zip(names, ["sim001", 1, "A01-plain.jpg", 320, 280], strict=True))]
    with pytest.raises(InvalidInputError, match="give --screen"):
        read(table)
    assert placed(read(table, screen=(1024, 768))) == [["detection", "", "A01", 8, 8]]


def test_fixations_that_cannot_be_placed_name_the_cause(read, person):
    for cells, message in [
        ({"participant": "P9"}, "same IDs as in the responses, unlike 'P9'"),
        ({"y": 5}, "40 off the image.*--shown-at"),
        ({"x": "left"}, "'left' is not a number"),
    ]:
        with pytest.raises(InvalidInputError, match=message):
            read([row | cells for row in timed(person)])


@pytest.mark.parametrize("wide", [(0, 1), (0, 1, 2, 3)])
def test_explorative_is_the_more_dispersed_group_whichever_is_larger(services, study, wide):
    rng, options = np.random.default_rng(0), Options(states=(1, 1), restarts=4, splits=0, spread=1)
    rows = [
        (f"p{n}", "maps", "detection", "", image, *point)
        for n in range(7)
        for image in list(study.stimuli)[: 15 if n < 6 else 11]
        for point in rng.normal((200, 112), 30 if n in wide else 8, (12, 2))
    ]
    table = pd.DataFrame(
        rows, columns=["participant", "condition", "task", "time", "stimulus", *"xy"]
    )
    viewing = measure_gaze(services, study, table, options, exclusions := [], False)
    found, is_wide = viewing.tasks["detection"], [n in wide for n in range(6)]
    assert (found["group"] == "explorative").tolist() == (found["ef"] > 0).tolist() == is_wide
    assert (found["entropy"] > found["entropy"].mean()).tolist() == is_wide
    assert found["entropy_sum"].tolist() == pytest.approx(15 * found["entropy"])
    assert (exclusions[0].unit, exclusions[0].reason) == (
        "p6",
        "incomplete: has fixations in 11 of 15 trials",
    )
    assert [each.reason for each in exclusions[1:]] == ["no fixation is in this task"] * 3


def test_the_demo_reports_every_gaze_analysis(services, browser, tmp_path):
    section, planted = demonstrate(Session(services.client, None), tmp_path)
    assert planted.effects[-1].effect == "condition:time" and planted.effects[-1].p < 0.05
    tables = {path.stem: pd.read_csv(path) for path in tmp_path.glob("study/*.csv")}
    assert all((table["origin"] == "simulated").all() for table in tables.values())
    assert tables["anova"]["measure"].nunique() == len(tables["regressions"]) == 15

    wide = tables["measures"].pivot(index="participant", columns="time")
    for _, found in tables["regressions"].iterrows():
        x, y = (wide[name]["post"] - wide[name]["pre"] for name in found[["predictor", "measure"]])
        assert (found["beta"], found["p"]) == pytest.approx(tuple(stats.pearsonr(x, y)))
        orders = wide["order"]["pre"]
        within = stats.pearsonr(*(v - v.groupby(orders).transform("mean") for v in (x, y)))[0]
        t = within * np.sqrt((df := len(x) - 3) / (1 - within**2))
        assert found["given_order_p"] == pytest.approx(2 * stats.t.sf(abs(t), df))
    groups = tables["participants"].groupby("condition")
    for _, found in tables["t_tests"].iterrows():
        samples = (groups.get_group(name)[found["measure"]] for name in ("maps", "control"))
        assert found["t"] == pytest.approx(stats.ttest_ind(*samples).statistic)
    assert list(tables["t_tests"]["measure"]) == ["training_ef", "training_entropy"]

    write_page(tmp_path / "report.html", "demo", [section])
    page = browser.new_page(viewport={"width": 420, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())
    assert "simulated" in page.inner_text("strong")
    assert page.locator(".findings li").first.inner_text().startswith("Counterfactual accuracy")
    assert page.locator("img.heat").count() == 8
    assert page.evaluate("document.documentElement.scrollWidth") <= 420
    plot = page.locator(".plot", has_text="Counterfactual accuracy").nth(1)
    pre, post = (dot.bounding_box() for dot in plot.locator(".maps circle").all())
    assert pre["x"] < post["x"] and pre["y"] > post["y"] + 30
    page.close()
