import json

import numpy as np
import pytest

from seewhy.study.design import Task
from seewhy.study.responses import read_responses
from seewhy.study.simulated_behaviour import Simulator, plant


def gains(study, effect, count=3000):
    """Each condition's changes in counterfactual accuracy, worked out plainly."""
    people = Simulator(study, count, [Task.COUNTERFACTUAL]).responses(plant(study, effect).gain, 1)
    changes = {"maps": [], "control": []}
    for own in people:
        right = {"pre": 0, "post": 0}
        for each in own:
            right[each.trial.time] += (
                each.changed == study.stimuli[each.trial.image].variant.changed
            )
        changes[own[0].condition].append((right["post"] - right["pre"]) / 5)
    return np.array(changes["maps"]), np.array(changes["control"])


@pytest.mark.parametrize("effect", [0, 0.8])
def test_both_groups_learn_and_the_effect_is_cohens_d(study, effect):
    maps, control = gains(study, effect)
    assert control.mean() == pytest.approx(0.06, abs=0.025)
    d = (maps.mean() - control.mean()) / np.sqrt((maps.var() + control.var()) / 2)
    assert d == pytest.approx(effect, abs=0.11)  # three standard errors


def test_a_seed_gives_the_same_labelled_files(seewhy, study, tmp_path, rows):
    def simulate(name, *options):
        arguments = "study", "simulate", study.folder, "--participants", 6, "--out", tmp_path / name
        status, printed, _ = seewhy(*arguments, "--json", *options)
        assert status == 0 and json.loads(printed)["simulated"] is True
        return {path.name: rows(path) for path in (tmp_path / name).glob("*.csv")}

    first = simulate("a")
    assert first == simulate("b") != simulate("c", "--seed", 1)
    assert simulate("b", "--no-gaze") == {"responses.csv": first["responses.csv"]}
    assert {row["origin"] for table in first.values() for row in table} == {"simulated"}
    written = [each for own in Simulator(study, 6).responses(0, 0) for each in own]
    assert read_responses(tmp_path / "a/responses.csv", study) == written


def test_it_tells_the_power_and_where_the_effect_stops(seewhy, study, tmp_path):
    command = "study", "simulate", study.folder, "--no-gaze", "--out", tmp_path, "--json"
    power, sample = json.loads(seewhy(*command, "--effect", 0.8)[1])["power"]
    assert (round(power["power"], 2), sample["n"]) == (0.90, 52)
    _, printed, said = seewhy(*command, "--effect", 50)
    assert 1 < json.loads(printed)["effect"] < 5 and "the effect stops at" in said
    assert seewhy(*command, "--effect", "nan")[0] == 2


def test_it_never_writes_among_real_data(seewhy, study, tmp_path):
    (real := tmp_path / "responses.csv").write_text("real")
    status, _, said = seewhy("study", "simulate", study.folder, "--out", tmp_path)
    assert (status, real.read_text()) == (2, "real") and "may hold real data" in said
