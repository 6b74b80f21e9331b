"""What a browser may and may not do."""

import json
import random
from collections import Counter

import pytest

from seewhy.errors import InvalidInputError
from seewhy.study.collection import collecting
from seewhy.study.folder import Layout
from seewhy.study.responses import read_responses
from seewhy.study.sample import write_sample
from seewhy.study.server import make_app
from seewhy.study.simulation import simulate

ANSWER = {"clicks": [[3, 4]], "onset": 10, "offset": 20, "place": [0, 0, 400, 224]}


class Visitor:
    def __init__(self, collection, participant=None, token=None):
        self.web, self.root = make_app(collection, lambda *_: None).test_client(), collection.key
        self.token = token
        if participant:
            self.token = self.ask("POST", "sessions", {"participant": participant}).json["token"]

    def ask(self, method, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        url = f"/{self.root}/{path}"
        return self.web.open(url, method=method, json=body, headers=headers, buffered=True)

    def answer(self, shown, **more):
        changed = {"changed": True} if shown["answers"] else {}
        return self.ask("PUT", f"trials/{shown['number']}", ANSWER | changed | more)


@pytest.fixture
def collection(study, tmp_path):
    with collecting(study, tmp_path) as opened:
        yield opened


def test_a_browser_gets_only_its_own_pictures_and_no_key(collection, study):
    names = {path.read_bytes(): path.stem for path in study.folder.glob("stimuli/*")}
    for number in range(4):
        visitor, seen, told = Visitor(collection, f"P{number}"), [], {}
        session, shown = collection.sessions[visitor.token], visitor.ask("GET", "trial").json
        while not shown["finished"]:
            pictures = [
                visitor.ask("GET", f"trials/{shown['number']}/pictures/{n}") for n in (0, 1)
            ]
            seen += [names[each.data] for each in pictures if each.status_code == 200]
            assert visitor.ask("GET", f"trials/{shown['number'] + 1}/pictures/0").status_code == 404
            # Only a trial's place in the schedule differs between the trials of one task.
            rest = shown | {"number": 0, "position": 0}
            assert told.setdefault(shown["task"], rest) == rest
            shown = visitor.answer(shown).json
        assert len(seen) == {"maps": 55, "control": 50}[session.assignment.condition]
        assert ("C01-map" in seen) == (session.assignment.condition == "maps")
        assert not any(name in json.dumps(told) for name in study.stimuli)
    for path in "study.json", "keys.csv", "../server.py", "%2e%2e/server.py", "responses/001.csv":
        assert visitor.ask("GET", path).status_code == 404
    assert visitor.web.get("/").status_code == 404


def test_nobody_reads_or_overwrites_another(collection, study, tmp_path):
    first, second = Visitor(collection, "P01"), Visitor(collection, "../P01")
    shown = first.ask("GET", "trial").json
    first.answer(shown)
    before = (file := tmp_path / "responses/001.csv").read_bytes()
    assert second.ask("POST", "sessions", {"participant": " p01"}).status_code == 409
    for stranger in Visitor(collection), Visitor(collection, token="P01"):
        assert stranger.ask("GET", "trial").status_code == stranger.answer(shown).status_code == 401
    assert second.answer(shown, participant="P01", clicks=[[9, 9]]).status_code == 200
    assert first.answer(shown, clicks=[[7, 7]]).json["number"] == 2
    assert first.answer(shown | {"number": 5}).json["number"] == 2
    assert file.read_bytes() == before
    assert read_responses(tmp_path / "responses/002.csv", study)[0].participant == "../P01"


def test_bad_requests_save_nothing(collection):
    visitor = Visitor(collection, "P01")
    shown = visitor.ask("GET", "trial").json
    for wrong in {"clicks": [[1]]}, {"onset": float("nan")}, {"changed": True}, {"place": [0] * 4}:
        assert visitor.answer(shown, **wrong).status_code == 400
    assert visitor.answer(shown, padding="x" * 200_000).status_code == 413
    for name in " ", "a\nb", "x" * 65, 7:
        assert visitor.ask("POST", "sessions", {"participant": name}).status_code == 400
    assert visitor.ask("GET", "trial").json == shown and len(collection.sessions) == 1


def test_a_restart_resumes_and_a_deleted_file_frees_its_slot(study, tmp_path):
    with collecting(study, tmp_path) as collection:
        gone, stays, idle = (Visitor(collection, name) for name in ("P1", "=P2", "P3"))
        stays.answer(stays.ask("GET", "trial").json)
    (tmp_path / "responses/001.csv").unlink()
    with collecting(study, tmp_path) as collection:
        assert collection.key == stays.root
        for visitor, number in (stays, 2), (idle, 1):
            assert (
                Visitor(collection, token=visitor.token).ask("GET", "trial").json["number"]
                == number
            )
        assert Visitor(collection, token=gone.token).ask("GET", "trial").status_code == 401
        assert [collection.enrol(name).assignment.slot for name in ("P4", "P1")] == [1, 4]


def test_a_folder_serves_one_study_and_one_server(study, tmp_path):
    def refused(study, folder, message):
        with pytest.raises(InvalidInputError, match=message), collecting(study, folder):
            pass

    with collecting(study, tmp_path / "a"):
        refused(study, tmp_path / "a", "another `seewhy study run`")
    other = write_sample(tmp_path / "other", Layout(images_per_set=1, participants=1))
    refused(other, tmp_path / "a", "another study's data")
    simulate(study, tmp_path / "b", 1, 0)
    refused(study, tmp_path / "b", "simulated data")


def test_what_browsers_send_is_analysed(collection, study, tmp_path, seewhy, rows):
    rng, right = random.Random(0), Counter()
    for name in "007", "7", "P3", "P4":
        visitor = Visitor(collection, name)
        shown = visitor.ask("GET", "trial").json
        for trial in collection.sessions[visitor.token].trials:
            answer = {"changed": rng.random() < 0.5} if shown["answers"] else {}
            if answer:
                is_right = answer["changed"] == study.stimuli[trial.image].variant.changed
                right[name, trial.time] += is_right
            shown = visitor.answer(shown, **answer).json
    Visitor(collection, "P5").answer({"number": 1, "answers": []})
    status, _, said = seewhy("study", "analyze", study.folder, tmp_path, "--out", tmp_path / "out")
    assert status == 0 and "P5 [all analyses]: incomplete" in said
    assert right == {
        (row["participant"], row["time"]): round(5 * float(row["counterfactual_accuracy"]))
        for row in rows(tmp_path / "out/measures.csv")
    }
