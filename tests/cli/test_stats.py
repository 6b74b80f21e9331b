import csv
import json
import re
import shlex
from pathlib import Path

import pytest
from openpyxl import Workbook

from seewhy.settings import Settings
from seewhy.stack import make_runner, start_server

PAGE = (Path(__file__).parents[2] / "docs/stats.md").read_text()
BLOCKS = re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL)
SCORES, CHANGES, KEYS, TRIALS = (text for kind, text in BLOCKS if kind == "csv")
MIXED = "--dv", "accuracy", "--subject", "id", "--between", "group", "--within", "time"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in ("scores", SCORES), ("changes", CHANGES), ("keys", KEYS), ("trials", TRIALS):
        Path(f"{name}.csv").write_text(text)


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_the_examples_in_the_docs(seewhy):
    for kind, text in BLOCKS:
        if kind == "sh":
            for line in text.splitlines():
                saving = [] if "--out" in line else ["--out", "other"]
                status, printed, errors = seewhy(*shlex.split(line)[1:], *saving)
                assert status == 0, errors
        elif kind == "text":
            assert text.strip() in printed
        elif kind == "python":
            exec(text)
    assert [row["label"] for row in rows("other/holm.csv")] == ["group", "time", "group:time"]
    assert list(rows("results/cells.csv")[0].values())[:3] == ["maps", "pre", "3"]
    pre, post = rows("scored/scores.csv")
    assert (pre["participant"], pre["counterfactual_accuracy"]) == ("001", "0")
    assert (post["predicted_recall"], post["predicted_precision"]) == ("0", "")
    assert rows("scored/trial_scores.csv")[0]["task"] == "detection"


def test_json_is_the_same_from_excel_an_upload_and_a_server(seewhy, monkeypatch, tmp_path):
    expected = seewhy("stats", "anova", "scores.csv", *MIXED, "--json")[1]
    effect = json.loads(expected)["effects"][2]
    assert (effect["effect"], effect["df1"], effect["df2"]) == ("group:time", 1, 4)
    book = Workbook()
    for row in [["Pilot"], [], *csv.reader(SCORES.splitlines())]:
        book.active.append([float(cell) if "." in cell else cell for cell in row])
    book.save("scores.xlsx")
    assert seewhy("stats", "anova", "scores.xlsx", *MIXED, "--json")[1] == expected
    monkeypatch.setattr("seewhy.cli.stats_run._LARGEST_IN_A_MESSAGE", 10)
    server = start_server(["stats"], "127.0.0.1:0", make_runner(Settings()), access=None)
    try:
        remote = "--server", server.address
        assert seewhy("stats", "anova", "scores.csv", *MIXED, "--json", *remote)[1] == expected
    finally:
        server.stop(grace_seconds=0)


def test_users_text_stays_text(seewhy):
    text = SCORES.replace("maps", "<img src=x>").replace("control", "=1+1\x1b[2J")
    Path("scores.csv").write_text(text + "007,=1+1\x1b[2J,pre,1,1\n@<b>,<img src=x>,pre,1,1\n")
    status, printed, errors = seewhy("stats", "anova", "scores.csv", *MIXED, "--out", "out")
    assert status == 0 and "left out: 007: has no accuracy for time = post" in errors
    assert [row["subject"] for row in rows("out/exclusions.csv")] == ["007", "'@<b>"]
    assert rows("out/cells.csv")[-1]["group"].startswith("'=1+1")
    page = Path("out/report.html").read_text()
    assert "&lt;img src=x&gt;" in page and "<img" not in page and "<b>" not in page
    printed += seewhy("stats", "ttest", "scores.csv", "--dv", "accuracy", "--group", "group")[1]
    assert "\x1b" not in printed


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("anova absent.csv --dv y --between a", "cannot read absent.csv"),
        ("anova . --dv y --between a", "cannot read .: Is a directory"),
        ("anova scores.csv --dv time --between group", "line 2, column time: 'pre' is not a"),
        ("anova scores.csv --dv \udcff --between group", "not valid UTF-8"),
        ("score scores.csv", "has no column 'participant'"),
        ("score trials.csv", "has no answer key"),
        ("power paired --n 99999999999", "2147483647"),
        ("power paired --effect-size nan", "d_z is nan"),
        ("power paired --effect-size 0.5 --groups 3", "--groups does not apply"),
    ],
)
def test_bad_input_exits_with_2(seewhy, line, message):
    status, printed, errors = seewhy("stats", *line.split())
    assert (status, printed) == (2, "") and message in errors


def test_results_never_overwrite_their_input(seewhy):
    Path("cells.csv").write_text(SCORES)
    status, _, errors = seewhy("stats", "anova", "cells.csv", *MIXED, "--out", ".")
    assert (status, Path("cells.csv").read_text()) == (2, SCORES) and "would overwrite" in errors
