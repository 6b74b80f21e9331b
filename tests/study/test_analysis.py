"""`study analyze` on responses, as labs bring them."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from seewhy.study.responses import read_responses
from seewhy.study.simulation import simulate

COLUMNS = "participant", "condition", "task", "time", "image", "clicks", "answer"
MARKUP = '"><img src=x id=injected>'


@pytest.fixture(scope="module")
def clean(study, tmp_path_factory, rows):
    simulate(study, folder := tmp_path_factory.mktemp("data"), 12, 1, gaze=False)
    return [{name: row[name] for name in COLUMNS} for row in rows(folder / "responses.csv")]


@pytest.fixture
def analyze(seewhy, study, tmp_path, save):
    def run(table, *options, **dialect):
        data = table if isinstance(table, Path) else save(tmp_path / "lab.csv", table, **dialect)
        return seewhy("study", "analyze", study.folder, data, "--out", tmp_path / "out", *options)

    return run


def edited(table, where, **cells):
    return [row | cells if where.items() <= row.items() else row for row in table]


def test_the_measures_and_tests_equal_a_plain_working(analyze, clean, study, tmp_path):
    assert analyze(clean)[0] == 0
    measures = pd.read_csv(tmp_path / "out/measures.csv").set_index(["participant", "time"])
    for (person, time), found in measures.iterrows():
        own = [row for row in clean if (row["participant"], row["time"]) == (person, time)]
        right, clicked, totals = [], np.zeros(3), np.zeros(3)
        for row in own:
            stimulus = study.stimuli[row["image"]]
            if row["task"] == "counterfactual":
                right.append((row["answer"] == "changed") == stimulus.variant.changed)
                continue
            boxes, clicks = stimulus.boxes, json.loads(row["clicks"])
            for n, kind in enumerate([boxes.hits, boxes.misses, boxes.false_alarms]):
                totals[n] += len(kind)  # The sample's boxes never overlap.
                clicked[n] += sum(
                    any(x1 <= x <= x2 and y1 <= y <= y2 for x, y in clicks)
                    for x1, y1, x2, y2 in kind
                )
        z = stats.norm.ppf((clicked + 0.5) / (totals + 1))
        assert found["d_prime"] == pytest.approx(z[0] - z[1])
        assert found["false_alarm_accuracy"] == pytest.approx(clicked[2] / totals[2])
        assert found["counterfactual_accuracy"] == pytest.approx(np.mean(right))

    anova = pd.read_csv(tmp_path / "out/anova.csv")
    assert list(anova)[:4] == ["measure", "effect", "f", "p"]
    assert set(anova["effect"]) == {"time", "condition", "condition:time"}
    interactions = anova[anova["effect"] == "condition:time"].set_index("measure")
    changes = pd.read_csv(tmp_path / "out/changes.csv").set_index("measure")
    assert len(interactions) == 12
    for name, found in interactions.iterrows():
        wide = measures.set_index("condition", append=True)[name].unstack("time")
        gain = (wide["post"] - wide["pre"]).dropna()
        test = stats.ttest_ind(
            *(gain.xs(group, level="condition") for group in ("maps", "control"))
        )
        assert (found["f"], found["p"]) == pytest.approx((test.statistic**2, test.pvalue))
        assert changes.loc[name, "t"] == pytest.approx(test.statistic)
    family = interactions.iloc[:8]
    assert family["p_holm"].min() == pytest.approx(min(1, 8 * family["p"].min()))


def test_a_table_as_people_save_it_gives_the_same_result(analyze, clean, tmp_path):
    expected = json.loads(analyze(clean, "--json")[1])
    spelled = {"control": "No maps", "pre": "Pre-test", "forward": "Forward simulation"}
    table = [
        {
            f" {name.title()}": spelled.get(cell, cell if name == "participant" else cell.upper())
            .replace("[", "(")
            .replace("]", ")")
            for name, cell in row.items()
        }
        for row in clean
        if row["task"] != "training"
    ]
    assert json.loads(analyze(table, "--json", delimiter=";")[1]) == expected
    pd.DataFrame(table).to_excel(book := tmp_path / "lab.xlsx", index=False, startrow=2)
    assert json.loads(analyze(book, "--json")[1]) == expected


def test_a_row_a_click_is_read_as_a_row_a_trial(study, clean, tmp_path, save):
    table = [
        {name: cell for name, cell in row.items() if name != "clicks"} | {"x": x, "y": y}
        for row in clean
        for x, y in json.loads(row["clicks"] or "[]") or [("", "")]
    ]
    by_click, by_trial = (
        [(r.participant, r.trial, r.clicks, r.changed) for r in read_responses(path, study)]
        for path in (save(tmp_path / "a.csv", table), save(tmp_path / "b.csv", clean))
    )
    assert by_click == by_trial and len(table) > len(clean)


def test_ids_stay_text(analyze, clean, tmp_path, rows, browser):
    names = {"sim001": "007", "sim002": "7", "sim003": "=1+1", "sim004": MARKUP}
    table = [row | {"participant": names.get(who := row["participant"], who)} for row in clean]
    table += [row | {"participant": MARKUP + "2"} for row in clean[:3]]
    table += [row | {"participant": "=cmd"} for row in clean[:3]]
    assert analyze(table)[0] == 0
    written = [row["participant"] for row in rows(tmp_path / "out/participants.csv")]
    assert written[:4] == ["007", "7", "'=1+1", MARKUP]
    assert not any(
        re.search(r"(?m)(^|,)=", path.read_text()) for path in tmp_path.glob("out/*.csv")
    )
    page = browser.new_page()
    page.goto((tmp_path / "out/report.html").as_uri())
    assert page.locator("#injected").count() == 0
    assert f"{MARKUP}2, =cmd" in page.inner_text(".exclusions")
    assert MARKUP in page.inner_text(".methods") and "simulated" not in page.inner_text("body")
    page.close()


def test_duplicated_and_incomplete_participants_are_listed(analyze, clean, tmp_path, rows):
    def of(person, **where):
        return [row for row in clean if (where | {"participant": person}).items() <= row.items()]

    other = {"maps": "control", "control": "maps"}
    table = [row for row in clean if row not in of("sim001", time="post") + of("sim005")[:1]]
    table += [row | {"participant": "SIM002", "clicks": "[[1, 1]]"} for row in of("sim002")[:1]]
    table += [row | {"condition": other[row["condition"]]} for row in of("sim003")]
    table += of("sim004")
    status, printed, said = analyze(table, "--json")
    reasons = {row["unit"]: row["reason"] for row in rows(tmp_path / "out/exclusions.csv")}
    assert (status, json.loads(printed)["participant_count"]) == (0, 9)
    assert reasons["sim001"] == "incomplete: has 0 of 5 post forward trials"
    assert reasons["sim002"].startswith("duplicated: has two responses to detection")
    assert reasons["sim003"] == "duplicated: appears in both conditions"
    assert reasons["sim004"] == "duplicated: 40 rows are copies of others, and count once"
    assert all(person in said for person in reasons)
    absent = {r["participant"]: r["absent_trials"] for r in rows(tmp_path / "out/participants.csv")}
    assert (absent["sim005"], absent["sim006"]) == ("1", "0")


def test_a_constant_measure_is_listed_and_the_rest_are_tested(
    analyze, clean, study, tmp_path, rows
):
    truth = {s.name: "changed" if s.variant.changed else "unchanged" for s in study.in_sets("AB")}
    perfect = [row | {"answer": truth[row["image"]]} if row["answer"] else row for row in clean]
    status, _, said = analyze(perfect)
    tested = {row["measure"] for row in rows(tmp_path / "out/anova.csv")}
    assert status == 0 and "d_prime" in tested and "counterfactual_accuracy" not in tested
    assert "Counterfactual accuracy: ANOVA" in said
    status, _, said = analyze(
        [row | {"clicks": "[]"} for row in perfect if row["task"] != "forward"], "--min-complete", 0
    )
    assert status == 2 and "no measure can be tested" in said


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"condition": "maps"}, "maps has 12 and control has 0"),
        ({"condition": "B"}, "line 2: condition is 'B'; use maps or control"),
        ({"participant": ""}, "line 2: participant is empty"),
        ({"image": "Z9"}, "line 2: image is 'Z9'"),
        ({"time": ""}, "line 17: time is ''; use pre or post"),
        ({"answer": "yes"}, "use changed or unchanged"),
        ({"clicks": "[[12, left]]"}, "line 2: clicks is '[[12, left]]'"),
        ({"clicks": "[[NaN, 3]]"}, "line 2: clicks"),
        ({"onset": "soon"}, "line 2, column onset: 'soon' is not a number"),
        ({"study": "study-0"}, "was collected with study-0"),
    ],
)
def test_bad_tables_name_the_cause(analyze, clean, cells, message):
    status, _, said = analyze(edited(clean, {}, **cells))
    assert status == 2 and message in said


@pytest.mark.parametrize("option", ["--alpha=nan", "--bound=0", "--states=x", "--screen=0x0"])
def test_bad_options_are_refused(analyze, clean, option):
    assert analyze(clean, option)[0] == 2


def test_the_order_of_the_sets_can_be_a_factor(analyze, clean, tmp_path, rows):
    assert analyze(clean, "--order-factor")[0] == 0
    first = {r["effect"]: r["df2"] for r in rows(tmp_path / "out/anova.csv")[:7]}
    assert first["condition:time"] == first["order:time"] == "8"


def test_results_never_land_on_the_data(seewhy, study, clean, tmp_path, save):
    before = save(data := tmp_path / "trials.csv", clean).read_bytes()
    status, _, said = seewhy("study", "analyze", study.folder, data, "--out", tmp_path)
    assert (status, data.read_bytes()) == (2, before) and "holds the data" in said


def test_a_later_or_damaged_study_is_refused(seewhy, study, tmp_path):
    record = json.loads((study.folder / "study.json").read_text())
    for change, message in ({"format_version": 2}, "upgrade"), ({"stimuli": [1]}, "damaged at"):
        (tmp_path / "study.json").write_text(json.dumps(record | change))
        status, _, said = seewhy("study", "analyze", tmp_path, tmp_path)
        assert status == 2 and message in said


def test_the_documented_table_is_read(study, tmp_path):
    page = (Path(__file__).parents[2] / "docs/study.md").read_text()
    (table := tmp_path / "a.csv").write_text(re.search(r"```csv\n(.*?)```", page, re.S)[1])
    clicked, empty, answered = read_responses(table, study)
    assert (clicked.participant, clicked.clicks) == ("007", ((512, 300), (80.5, 41)))
    assert (empty.clicks, empty.trial.time, answered.changed) == ((), "pre", False)
