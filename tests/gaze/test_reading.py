import gzip
import json
from functools import partial
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seewhy.errors import InvalidInputError, LimitError
from seewhy.files import tables
from seewhy.gaze.design import Design, arrange
from seewhy.gaze.reading.files import read_fixations
from seewhy.gaze.reading.options import ReadOptions

HEAD = "participant,stimulus,trial,x,y,duration\n"


def read(*contents, name="data.csv", limit=1000, **options):
    data = [c if isinstance(c, bytes) else c.encode() for c in contents]
    files = [(f"{n}/" * (len(data) > 1) + name, partial(BytesIO, d)) for n, d in enumerate(data)]
    return read_fixations(files, ReadOptions(**options), limit)


def trials_of(fixations):
    groups = fixations.table.groupby(["participant", "stimulus", "trial"], sort=False)
    return [rows["x"].tolist() for _, rows in groups]


def test_real_exports_give_their_known_counts(shared):
    folder = shared / "data/trackers"
    for entry in json.loads((folder / "ORIGIN.json").read_text()):
        fixations, expected = read_fixations([folder / entry["file"]]), entry["expected"]
        count = len(fixations.table) + fixations.dropped.total()
        assert count == expected.get("fixations", expected.get("efix")), entry["file"]
        assert fixations.table["participant"].nunique() == expected.get("participants", 1)
        assert set(fixations.dropped) <= {"other eye"}
        assert fixations.table[["x", "y", "duration"]].notna().all(axis=None)


def test_a_whole_eyelink_session_keeps_the_variables_that_follow_each_trial(shared):
    path = shared / "data/trackers/eyelink_full_session.asc.gz"
    table = read_fixations([path], ReadOptions(columns={"stimulus": "trial"})).table
    assert table["trial"].nunique() == table["stimulus"].nunique() == 6
    first = table.iloc[0][["stimulus", "x", "y", "duration", "start", "p1"]].tolist()
    assert first == ["letters1", 612.1, 482.5, 84, 15293005, "s.png"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_data_viewer_text_in_any_usual_encoding(shared, encoding):
    text = (
        (shared / "data/trackers/dataviewer_gazer_text.xls").read_text().replace("pistol", "épée")
    )
    table = read(text.encode(encoding), name="a.xls", columns={"stimulus": "target"}).table
    assert table.iloc[0].tolist()[:7] == ["9115", "épée", "1", 511.8, 417.5, 786, 22]
    assert table.groupby(["participant", "trial"]).ngroups == 74


def test_the_toolbox_sheet_equals_its_csv(shared):
    sheet, text = (
        read_fixations([shared / "data/gaze" / n]).table for n in ("demodata.xls", "faces_demo.csv")
    )
    pd.testing.assert_frame_equal(sheet.drop(columns="stimulus"), text.drop(columns="stimulus"))


ASC = """** CONVERTED FROM a.edf
MSG 1 DISPLAY_COORDS 0 0 1023 767
MSG 90 TRIALID 7
START 100 LEFT RIGHT SAMPLES EVENTS
EVENTS GAZE LEFT RIGHT RATE 500.00
SAMPLES GAZE LEFT RIGHT HTARGET RATE 500.00 INPUT
MSG 101 -3 !V IMGLOAD CENTER ..\\pictures\\busy street.jpg 512 384
102 . . 0.0 301.0 200.0 900.0 127.0 .C.C. 5229.0 3659.0 573.1 .............
EFIX L 100 200 102 . . 0
EFIX R 100 200 102 301.0 200.0 900
EFIX L 220 400 182 410.0 210.0 900
EFIX R 220 400 182 411.0 211.0 900
END 500 SAMPLES EVENTS
MSG 510 !V TRIAL_VAR task free viewing
START 900 LEFT SAMPLES EVENTS
EFIX L 902 950 50 500.0 300.0 900
MSG 960 TRIALID 8
MSG 961 !V IMGLOAD FILL park.png
END 990 SAMPLES EVENTS
MSG 995 !V TRIAL_VAR task search
"""


@pytest.mark.parametrize(
    "saved", [ASC, ASC.replace("\n", "\r\n"), gzip.compress(ASC.encode(), mtime=0)]
)
def test_eyelink_trials_images_and_eyes(saved):
    fixations = read(saved, name="s01.asc.gz")
    assert fixations.table.to_numpy().tolist() == [
        ["s01", "busy street.jpg", "7", 301, 200, 102, 100, "free viewing"],
        ["s01", "busy street.jpg", "7", 411, 211, 182, 220, "free viewing"],
        ["s01", "park.png", "8", 500, 300, 50, 902, "search"],
    ]
    assert fixations.dropped == {"other eye": 2}


def test_a_blink_of_one_eye_is_missing_for_that_eye_only():
    left, right = read(ASC, eye="left"), read(ASC, eye="right")
    assert (trials_of(left), left.dropped) == ([[410], [500]], {"other eye": 2, "no position": 1})
    assert (trials_of(right), right.dropped) == ([[301, 411]], {"other eye": 3})


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (ASC.replace("EVENTS GAZE", "EVENTS HREF"), {}, "HREF units, which are not pixels"),
        (ASC + "EFIX L 999 10", {}, "cut short"),
        (ASC, {"size": (800, 600)}, "--screen 1024x768"),
        (ASC, {"columns": {"stimulus": "picture"}}, "no trial variable 'picture'; it has: task"),
        (gzip.compress(ASC.encode(), mtime=0)[:90], {}, "cannot read data.csv"),
        (b"SR_RESEARCH_1000FILE\0\0", {}, "edf2asc"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x81\x8d", {}, "data.csv is not"),
        ("", {}, "is empty"),
        (HEAD, {}, "holds no fixations"),
        ("who,left,top\na,1,2\n", {}, "--column x=NAME"),
        ("x,X,y\n1,2,3\n", {}, "could each be the x"),
        (HEAD + "a,s,1,12px,5,100\n", {}, "line 2, column x: '12px' is not a number"),
        (HEAD + "a,s,1,5,5,100\n", {"where": {"stimulus": ("t",)}}, "its values: s"),
        ("participant,x,y\n" + "a,1,2\nb,3,4\n" * 9, {}, "trial by trial"),
    ],
)
def test_bad_files_are_named_with_the_cause(content, options, message):
    with pytest.raises(InvalidInputError, match=message):
        read(content, **options)


def tobii(timestamp="Recording timestamp [ms]", scale=1, unit=" [DACS px]", leave_out=None):
    header = [
        timestamp,
        "Sensor",
        "Participant name",
        "Presented Stimulus name",
        "Eye movement type",
    ]
    header += ["Eye movement type index", "Gaze event duration [ms]"]
    header += [f"Fixation point X{unit}", f"Fixation point Y{unit}", "Fixation point X (MCSnorm)"]
    samples = [
        *[("Eye Tracker", "ann", "cat", "Fixation", 1, 50, "10,5", 20, "0,1")] * 2,
        ("Mouse", "ann", "", "Fixation", 1, 50, "10,5", 20, ""),
        ("Eye Tracker", "ann", "cat", "Fixation", 1, 50, "10,5", 20, "0,1"),
        ("Eye Tracker", "ann", "cat", "Saccade", 2, 17, "", "", ""),
        *[("Eye Tracker", "ann", "cat", "Fixation", 2, 33, 30, 40, "0,3")] * 2,
        ("Eye Tracker", "ann", "", "Fixation", 3, 17, 50, 60, ""),
        ("Eye Tracker", "ann", "cat", "Fixation", 4, 17, 70, 80, "0,7"),
        ("Eye Tracker", "bo", "cat", "Fixation", 4, 17, 90, 95, "0,9"),
    ]
    rows = [header, *((scale * 17 * n, *sample) for n, sample in enumerate(samples))]
    kept = [n for n, name in enumerate(header) if name != leave_out]
    return "\ufeff" + "".join("\t".join(str(row[n]) for n in kept) + "\t\r\n" for row in rows)


@pytest.mark.parametrize("cells_at_once", [1, 25, 10_000])
@pytest.mark.parametrize(
    "export",
    [tobii(), tobii("Recording timestamp [μs]", 1000), tobii("Recording timestamp [µs]", 1000, "")],
)
def test_tobii_units_and_streaming_give_the_same_fixations(export, cells_at_once, monkeypatch):
    monkeypatch.setattr(tables, "_CELLS_AT_ONCE", cells_at_once)
    fixations = read(export)
    assert fixations.table.round(6).to_numpy().tolist() == [
        ["ann", "cat", "1", 10.5, 20, 50, 0],
        ["ann", "cat", "1", 30, 40, 33, 85],
        ["ann", "cat", "3", 70, 80, 17, 136],
        ["bo", "cat", "1", 90, 95, 17, 153],
    ]
    assert fixations.dropped == {"no stimulus": 1}


@pytest.mark.parametrize("scale", [1, 1000])
def test_tobii_timestamps_without_a_unit(scale):
    assert read(tobii("Recording timestamp", scale)).table["start"].tolist() == [0, 85, 136, 153]


def test_a_missing_tobii_column_is_named():
    with pytest.raises(InvalidInputError, match="no column 'Eye movement type index'"):
        read(tobii(leave_out="Eye movement type index"))


def test_trailing_separator_and_decimal_comma():
    assert read("x;y;\n1,5;2,0;\n").table[["x", "y"]].to_numpy().tolist() == [[1.5, 2.0]]


def test_a_column_mapping_and_units():
    columns = {"participant": "WHO", "x": "left", "y": "top"}
    table = read("who,left,top,duration (s)\n007,1,2,0.25\n", columns=columns).table
    assert table.to_numpy().tolist() == [["007", "stimulus", "1", 1, 2, 250]]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"screen": (1000, 800), "size": (800, 600)}, [400, 300]),
        ({"screen": (1000, 800), "sizes": {"cat": (200, 100)}}, [100, 50]),
        ({"shown_at": (300, 0, 400, 800), "size": (800, 400)}, [400, 200]),
    ],
)
def test_screen_to_image(options, expected):
    fixations = read(HEAD + "a,Cat.JPG,1,500,400,9\na,Cat.JPG,1,50,400,9\n", **options)
    assert fixations.table[["x", "y"]].to_numpy().tolist() == [expected]
    assert fixations.dropped == {"off the image": 1}


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["a", "b", ""]),
            st.sampled_from(["s", "t", "."]),
            st.sampled_from(["1", "2", ""]),
            st.sampled_from(["5", "-3", "900", ".", "NA", "1e8"]),
        ),
        min_size=1,
    )
)
def test_every_fixation_is_kept_or_counted(rows):
    fixations = read(
        HEAD + "".join(f"{','.join(row)},7,100\n" for row in [("a", "s", "1", "5"), *rows]),
        size=(800, 600),
    )
    assert len(fixations.table) + fixations.dropped.total() == len(rows) + 1
    assert len(fixations.table) == 1 + sum(all((p, s != ".", t, x == "5")) for p, s, t, x in rows)


@pytest.mark.parametrize(
    ("header", "rows", "expected"),
    [
        ("x,start", "1,0 2,200 3,400 4,10 5,300 6,500", [[1, 2, 3], [4, 5, 6]]),
        ("x,prompt", "1,a 2,a 3,a 4,b 5,b 6,b", [[1, 2, 3], [4, 5, 6]]),
        ("x,aoi", "1,a 2,a 3,b 4,b 5,a 6,a", [[1, 2, 3, 4, 5, 6]]),
        ("x,trial,task", "1,1,a 2,1,a 3,1,b", [[1, 2], [3]]),
        ("x,trial", "1,1 2,1 3,2 4,2 5,1 6,1", [[1, 2], [3, 4], [5, 6]]),
        ("x,trial", "1,1 2,2 3,1 4,2 5,1 6,2", [[1, 3, 5], [2, 4, 6]]),
        ("x,trial,start", "2,1,200 1,1,0 3,1,400", [[1, 2, 3]]),
        ("x,trial,start", "1,1,0 2,1,200 3,1,0 4,1,250", [[1, 2], [3, 4]]),
        ("x,trial,EYE_USED", "1,1,LEFT 2,1,RIGHT 3,1,RIGHT 4,2,LEFT", [[2, 3], [4]]),
    ],
)
def test_where_trials_begin(header, rows, expected):
    assert (
        trials_of(read(f"y,{header}\n" + "".join(f"9,{row}\n" for row in rows.split()))) == expected
    )


def test_files_do_not_merge_their_trials_or_their_unnamed_participants():
    assert trials_of(read(HEAD + "a,s,1,1,1,9\n", HEAD + "a,s,1,2,2,9\n")) == [[1], [2]]
    assert read("x,y\n1,2\n", "x,y\n3,4\n").table["participant"].tolist() == ["0/data", "1/data"]


def test_other_spellings_of_a_name_and_a_row_of_totals():
    second = HEAD + "p01,Cat\u00a0one,2.0,3,3,9\np01,A,3,4,4,9\np01,a,4,5,5,9\nTotal,,9,12,12,27\n"
    fixations = read(HEAD + "P01,cat one,1,1,1,9\n", second)
    assert fixations.table.iloc[:, :3].to_numpy().tolist() == [
        ["P01", "cat one", "1"],
        ["P01", "cat one", "2"],
        ["P01", "A", "3"],
        ["P01", "a", "4"],
    ]
    assert (fixations.dropped, len(fixations.notes)) == ({"row of totals": 1}, 2)


def test_the_limit_counts_all_files():
    with pytest.raises(LimitError, match="SEEWHY_MAX_TABLE_ROWS"):
        read(*[HEAD + "a,s,1,1,1,9\n" * 3] * 2, limit=5)


TASKS = "participant,stimulus,trial,x,y,Goal,RT,sex,pupil\n" + "".join(
    f"{who},street,{trial},{100 * trial + n},50,{goal},{trial}.{ord(who)},{who},{n}\n"
    for who in "fm"
    for trial, goal in enumerate(["memory", "search"] * 4)
    for n in range(3)
)


def test_viewings_under_different_tasks_are_not_pooled_by_accident():
    assert read(TASKS).conditions == ["Goal", "RT", "sex"]
    with pytest.raises(InvalidInputError, match=r"differ in Goal\. .*--by Goal"):
        arrange(read(TASKS))


def test_each_way_to_deal_with_a_condition():
    def layout(design, **options):
        study = arrange(read(TASKS, **options), design)
        return (
            [s.name for s in study.stimuli],
            len(study.participants),
            len(study.cells[0][0].lengths),
        )

    assert layout(Design(by=("goal",))) == (["street | Goal=memory", "street | Goal=search"], 2, 4)
    assert layout(Design(split_participants=("goal",))) == (["street"], 4, 4)
    assert layout(Design(pool=("goal",))) == layout(Design(pool=("all",))) == (["street"], 2, 8)
    assert layout(Design(), where={"goal": ("search",)}) == (["street"], 2, 4)


@pytest.mark.parametrize(
    ("row", "design", "message"),
    [
        (lambda n: f"{900 + n},5,200", Design(), "30 off the image"),
        (lambda n: f"{n / 30},0.5,200", Design(), "fraction of the screen"),
        (lambda n: f"{n},5,", Design(duration=True), "no durations"),
        (lambda n: f"{n},5,0.2", Design(duration=True), "too short to be milliseconds"),
    ],
)
def test_data_in_the_wrong_frame_or_unit_is_refused(row, design, message):
    fixations = read(HEAD + "".join(f"a,s,1,{row(n)}\n" for n in range(30)), size=(800, 600))
    with pytest.raises(InvalidInputError, match=message):
        arrange(fixations, design)


def test_durations_are_modelled_only_on_request_and_missing_ones_are_then_counted():
    fixations = read(HEAD + "a,s,1,10,20,200\na,s,1,30,40,\n")
    assert arrange(fixations).points(0).shape == (2, 2)
    assert np.array_equal(arrange(fixations, Design(duration=True)).points(0), [[10, 20, 200]])
    assert fixations.dropped == {"no duration": 1}
