"""Every parser of ours, on damaged files and on random ways of saving a table.

FUZZ_ROUNDS=20000 makes a long run of it.
"""

import csv
import io
import json
import os
import random
import re
import unicodedata
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from seewhy.detection.labels.reading import read_labels
from seewhy.detection.labels.text_formats import read_names
from seewhy.errors import InvalidInputError
from seewhy.face.pairs_file import image_path, read_pairs
from seewhy.files.tables import read_table
from seewhy.gaze.reading.files import read_fixations
from seewhy.settings import Settings
from seewhy.stats.anova import anova
from seewhy.stats.scoring import score
from seewhy.stats.trial_tables import read_keys, read_trials

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 25))
PIECES = [
    *',;\t|"\n\r\0 .-=#[]{}:\\/',
    *["", "NA", "nan", "inf", "1e999", "-1", "0", "1,234", "9" * 400, "null", "true", "[]", "{}"],
    *[
        "é",
        "\ufeff",
        "Total",
        "²",
        "٣",
        "START",
        "TRIALID",
        '"\\ud800"',
        "[" * 30,
        "x",
        "&a",
        "*a",
    ],
]
KEYS = "image,outcome,x1,y1,x2,y2,width,height\na,hit,1,2,30,40,99,99\na,miss,50,50,60,60,99,99\n"
TRIALS = (
    "participant,task,time,image,x,y,answer,truth\np,detection,,a,5,5,,\n"
    "p,forward,pre,a,55,55,,\np,counterfactual,pre,a,,,changed,unchanged\n"
)
FIXATIONS = (
    "participant,stimulus,trial,x,y,duration,start,eye,task\np,a,1,1.5,2,90,0,L,free\n"
    "p,a,1,3,4,80,100,L,free\nq,b,2,5,6,70,0,R,search\n"
)
TOBII = (
    "Recording timestamp\tParticipant name\tSensor\tEye movement type\tEye movement type index\t"
    "Fixation point X\tFixation point Y\n0\tp\tEye Tracker\tFixation\t1\t10,5\t20\n"
    "17\tp\tEye Tracker\tSaccade\t1\t\t\n34\tp\tEye Tracker\tFixation\t2\t30\t40\n"
)
EYELINK = (
    "MSG 1 DISPLAY_COORDS 0 0 1023 767\nMSG 90 TRIALID 7\nSTART 100 LEFT\nEVENTS GAZE LEFT\n"
    "MSG 101 -3 !V IMGLOAD CENTER a.jpg 512 384\nEFIX L 100 200 102 301.0 200.0 900\nEND 500\n"
    "MSG 510 !V TRIAL_VAR task free\nSTART 900 LEFT\nEFIX R 902 950 50 500.0 300.0 900\n"
)
COCO = {
    "images": [{"id": 1, "file_name": "a.jpg", "width": 200, "height": 100}],
    "categories": [{"id": 3, "name": "car"}],
    "annotations": [{"id": 1, "image_id": 1, "category_id": 3, "bbox": [1, 2, 3, 4], "iscrowd": 0}],
}
BOX = {"category": "car", "attributes": {}, "box2d": {"x1": 1, "y1": 2, "x2": 3, "y2": 4}}
SCORES = "id,g,t,y\n" + "".join(f"{n // 2},{n // 4},{n % 2},{n**3 % 7}.5\n" for n in range(8))


def labels(path):
    (names := path.with_name("classes.txt")).write_text("person\ncar\n")
    for found in read_labels(path, [Path("a.jpg")], names).values():
        if isinstance(found, InvalidInputError):
            raise found
        for label in found.in_pixels(200, 100).boxes:
            assert np.isfinite(label.box).all() and label.name.encode() is not None


def pairs(path):
    for pair in read_pairs(path, Settings.model_construct(), None):
        assert image_path(path, pair.image_a).is_absolute()


def fixations(path):
    read = read_fixations([path])
    assert np.isfinite(read.table[["x", "y"]].to_numpy(float)).all()


def scores(path):
    effects = anova(path, "y", subject="id", between="g", within="t").effects
    assert all(0 <= effect.p <= 1 for effect in effects)


READERS = {
    "scores.csv": (SCORES, scores),
    "keys.csv": (
        KEYS,
        lambda path: score(read_keys(path), read_trials(io.BytesIO(TRIALS.encode()))),
    ),
    "trials.csv": (
        TRIALS,
        lambda path: score(read_keys(io.BytesIO(KEYS.encode())), read_trials(path)),
    ),
    "pairs.csv": ("image_a,image_b,same,site\na.jpg,b.jpg,1,n\na,c,0,s\nb,c,no,s\n", pairs),
    "fixations.csv": (FIXATIONS, fixations),
    "tobii.tsv": (TOBII, fixations),
    "eyelink.asc": (EYELINK, fixations),
    "coco.json": (json.dumps(COCO), labels),
    "bdd.json": (json.dumps([{"name": "a.jpg", "labels": [BOX]}]), labels),
    "yolo.txt": ("1 0.2 0.2 0.2 0.2\n0 0.1 0.1 0.3 0.1 0.3 0.3\n", labels),
    "kitti.txt": ("Car 0.0 0 -1.5 20 10 60 30 1.5 1.6 3.6 -0.6 1.7 46.7 -1.5\n", labels),
    "names.yaml": ("nc: 2\nnames:\n  0: person\n  1: car\n", read_names),
}


def damaged(text, chance):
    parts = re.findall(r'"[^"\n]*"|[\w.]+|.' if chance.random() < 0.8 else ".*\n|.+", text, re.S)
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(parts) + 1)
        end = start + chance.choice([0, 1, 1, 1, 1, 2, 20, 999])
        parts[start:end] = chance.choices(chance.choice([PIECES, parts or PIECES]))
    return "".join(parts).encode(chance.choice(["utf-8"] * 6 + ["utf-16", "cp1252"]), "replace")


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", READERS)
def test_a_damaged_file_is_read_or_refused(name, tmp_path):
    (text, reader), path = READERS[name], tmp_path / name
    path.write_text(text)
    reader(path)
    for seed in range(ROUNDS):
        path.write_bytes(content := damaged(text, random.Random(seed)))
        try:
            with suppress(InvalidInputError):
                reader(path)
        except Exception as error:
            error.add_note(f"The file was {content!r}")
            raise


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("tobii.tsv", "\n0\t", "\n\t"),
        ("coco.json", "200", "9" * 400),
        ("coco.json", "100", "1e999"),
        ("bdd.json", '"x1": 1', '"x1": ' + "9" * 400),
        ("bdd.json", "car", "\\ud800"),
        ("names.yaml", "2", "{a: " * 600),
        # Each of these took minutes.
        ("fixations.csv", "task", "[" * 100_000),
        ("fixations.csv", "free", "a" + " " * 100_000 + "b"),
        ("eyelink.asc", "512", "1 " * 100_000 + "x"),
    ],
    ids=lambda value: value[:12],
)
def test_what_fuzzing_found(name, old, new, tmp_path):
    text, reader = READERS[name]
    (path := tmp_path / name).write_text(text.replace(old, new))
    try:
        reader(path)
    except InvalidInputError as error:
        assert name in str(error)


def saved(rows, chance):
    """In one country's conventions, with any of the things that people add."""
    separator, decimal, thousands = chance.choice(
        [
            (",", ".", ","),
            (";", ",", "."),
            (";", ",", "\xa0"),
            (";", ".", "'"),
            ("\t", ",", "."),
            ("\t", ".", ","),
        ]
    )
    marks = str.maketrans({".": decimal, ",": thousands * (chance.random() < 0.3)})
    body = [[c if isinstance(c, str) else f"{c:,}".translate(marks) for c in row] for row in rows]
    body[0] = list(map(chance.choice([str, str.upper, str.title, "{} ".format]), body[0]))
    for _ in range(chance.choice([0, 0, 2])):
        body.insert(chance.randint(1, len(body)), chance.choice([[], [""] * 3, body[0]]))
    titles = [["Score by name"], ["Exported", "5 May"], [], ["Pilot, week 2", "", ""], ["Score"]]
    body = chance.sample(titles, chance.choice([0, 0, 1, 3])) + body
    text = io.StringIO()
    quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    ending = chance.choice(["\n", "\r\n", "\r", f"{separator}\n"])
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n").writerows(body)
    encoding = chance.choice(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
    form = "NFC" if encoding == "cp1252" else chance.choice(["NFC", "NFD"])
    return unicodedata.normalize(form, text.getvalue().replace("\n", ending)).encode(encoding)


def test_any_way_of_saving_gives_the_same_table_or_names_the_doubt():
    refused = 0
    for seed in range(10 * ROUNDS):
        chance = random.Random(seed)
        size, digits = chance.choice([3, 8, 30]), chance.randint(1, 4)
        names = chance.choices(["Zoë", "007", "O'Neil, Ann", "Søren Å", "a;b", "Conceição"], k=size)
        numbers = [round(chance.uniform(-20, 2000), digits) for _ in names]
        times = [chance.randint(200, 1500) for _ in names]
        content = saved(
            [["name", "score", "time"], *zip(names, numbers, times, strict=True)], chance
        )
        try:
            table = read_table(content, expected=["name", "score", "time"])
            assert table.texts(table.column("name")) == names, content
            assert table.numbers(table.column("score")).tolist() == numbers, content
            assert table.numbers(table.column("time")).tolist() == times, content
        except InvalidInputError as error:
            assert "a decimal mark or a thousands mark" in str(error), content
            refused += 1
    assert refused <= ROUNDS / 2
