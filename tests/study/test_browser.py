"""Whole sessions in Chromium, against the real command."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from io import BytesIO
from itertools import count

import numpy as np
import pytest
from PIL import Image

from deploy.processes import free_port
from seewhy.study.design import Task, assign, schedule
from seewhy.study.folder import Layout
from seewhy.study.responses import read_responses
from seewhy.study.sample import write_sample

MARKUP = "<img src=x id=injected>"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    layout = Layout(images_per_set=1, balance=None, participants=1, targets=f"car {MARKUP}")
    return write_sample(tmp_path_factory.mktemp("study"), layout)


@contextmanager
def serving(study, out, port=0):
    """Gives a function that returns the command's next event."""
    command = [sys.executable, "-m", "seewhy", "study", "run", study.folder, "--out", out]
    command += ["--listen", f":{port}", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            yield lambda: json.loads(child.stdout.readline())
        finally:
            child.terminate()
    assert child.returncode == 0


def enrol(page, address, participant):
    page.goto(address)
    page.fill("#participant", participant)
    page.keyboard.press("Enter")


def begin(page):
    page.wait_for_selector(".continue, .cross")
    assert page.locator("#injected").count() == 0
    if page.locator(".continue").count():
        assert MARKUP in page.inner_text("#display")
        page.click(".continue")
    page.click(".cross")
    return page.locator(".stage img").bounding_box()


def shows(page, study, trial, view):
    """Whether the screen has this view, rather than the trial's other one."""
    seen = Image.open(BytesIO(page.locator(".stage").screenshot())).convert("RGB")
    errors = {
        name: np.square(
            np.subtract(
                seen, Image.open(study.picture(trial.image, name)).resize(seen.size), dtype=int
            )
        ).mean()
        for name in trial.views("maps")
    }
    return min(errors, key=errors.get) == view and errors[view] < 60


def do(page, study, trial, condition):
    stage, stimulus, window = begin(page), study.stimuli[trial.image], page.viewport_size
    for box in stage, *(each.bounding_box() for each in page.locator("header, button").all()):
        assert 0 <= box["x"] <= window["width"] - box["width"]
        assert 0 <= box["y"] <= window["height"] - box["height"]
    first, *other = trial.views(condition)
    assert page.locator(".switch").count() == len(other)
    if trial.task in (Task.DETECTION, Task.FORWARD):
        scale = stage["width"] / stimulus.width
        target = np.reshape(stimulus.boxes.hits[0], (2, 2)).mean(axis=0)
        for x, y in (30, 30), target, (30, 30):  # The third click takes the first away.
            page.mouse.click(stage["x"] + x * scale, stage["y"] + y * scale)
    elif other:
        assert page.locator(".end").last.is_disabled() == (trial.task is Task.COUNTERFACTUAL)
        page.keyboard.press("Space")
        if trial.time != "post":
            assert shows(page, study, trial, other[0])
        page.click(".switch")
    if trial.time != "post" and trial.task is not Task.DETECTION:
        assert shows(page, study, trial, first)
    page.locator(".end").nth(-1 if trial.time == "post" else 0).click()
    page.wait_for_selector(".continue, .cross, .thanks")


def test_whole_sessions_in_both_conditions_at_two_window_sizes(browser, study, tmp_path):
    windows = {"maps": (1024, 768), "control": (700, 420)}
    with serving(study, tmp_path) as event:
        address = event()["address"]
        for slot in count(1):
            given, context = assign(0, slot), browser.new_context()
            page, requests, errors = context.new_page(), [], []
            if given.condition not in windows:
                context.request.post(f"{address}sessions", data={"participant": str(slot)})
                continue
            width, height = windows.pop(given.condition)
            page.set_viewport_size({"width": width, "height": height})
            page.on("request", lambda request, seen=requests: seen.append(request.url))
            page.on("pageerror", lambda error, seen=errors: seen.append(error))
            began, file = time.time() * 1000, tmp_path / f"responses/{slot:03}.csv"
            enrol(page, address, participant := f"={MARKUP}{slot}")
            for number, trial in enumerate(trials := schedule(study, given), start=1):
                if number == 2:
                    begin(page)
                    page.reload()
                do(page, study, trial, given.condition)
                assert len(read_responses(file, study)) == number
            assert page.is_visible(".thanks") and not errors
            assert all(url.startswith((address, "blob:", "data:")) for url in requests)
            context.close()

            saved = read_responses(file, study)
            assert [each.trial for each in saved] == trials
            times = [began, *(t for each in saved for t in (each.onset, each.offset))]
            assert times == sorted(times) and times[-1] < time.time() * 1000
            for each in saved:
                assert (each.participant, each.condition) == (participant, given.condition)
                assert len(each.switches) == 2 * (len(each.trial.views(given.condition)) - 1)
                assert each.place[2:] == ((1024, 576) if width == 1024 else (547.5, 308))
                if each.trial.task is Task.COUNTERFACTUAL:
                    assert each.changed == (each.trial.time == "post")
                elif each.trial.task is not Task.TRAINING:
                    box = np.reshape(study.stimuli[each.trial.image].boxes.hits[0], (2, 2))
                    assert np.array(each.clicks) == pytest.approx(box.mean(axis=0)[None], abs=2)
            if not windows:
                break


def test_a_trial_outlives_the_server_and_a_session_its_tab(browser, study, tmp_path):
    page, port = browser.new_page(), free_port()
    with serving(study, tmp_path, port) as event:
        enrol(page, address := event()["address"], "007")
        link = event()["resume"]
        begin(page)
    page.click(".end")
    page.wait_for_selector("#offline")
    with serving(study, tmp_path, port):
        page.wait_for_selector(".cross")
        page.close()
        page = browser.new_page()
        enrol(page, address, "007")
        page.get_by_text("This ID has been used").wait_for()
        page.goto(link)
        begin(page)
        assert page.inner_text("small") == "2 / 3" and page.url == address
    page.close()
    assert [each.participant for each in read_responses(tmp_path / "responses/001.csv", study)] == [
        "007"
    ]
