import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seewhy.detection.classes import Classes
from seewhy.detection.labels.types import Box, LabelledBox, Labels
from seewhy.detection.matching import match
from seewhy.errors import InvalidInputError

MODEL = ["person", "bicycle", "car", "bus", "truck", "traffic light"]
HERE, NEARLY, AWAY = Box(0, 0, 10, 10), Box(1, 0, 11, 10), Box(50, 50, 60, 60)


def score(detections, truths, vocabulary=(), pools=(), wanted=MODEL):
    boxes = np.array([box for _, box in detections], float).reshape(-1, 4)
    labels = Labels([LabelledBox(*truth) for truth in truths], vocabulary)
    found = match(boxes, [name for name, _ in detections], labels, Classes(MODEL, pools), wanted)
    return found.outcomes, [miss.name for miss in found.misses]


def test_the_more_confident_detection_takes_the_label():
    assert score([("car", NEARLY), ("car", HERE)], [("car", HERE), ("car", AWAY)]) == (
        ["hit", "false alarm"],
        ["car"],
    )


def test_a_detection_takes_the_label_that_it_overlaps_most():
    truths = [("bus", NEARLY), ("car", HERE)]
    assert score([("car", HERE)], truths, pools=[["car", "bus"]]) == (["hit"], ["bus"])


def test_classes_differ_unless_pooled():
    case = [("truck", HERE)], [("car", HERE)]
    assert score(*case) == (["false alarm"], ["car"])
    assert score(*case, pools=[["car", "bus", "truck"]]) == (["hit"], [])


def test_a_class_that_only_the_labels_have_can_join_a_pool():
    assert score([("car", HERE)], [("Van", HERE)], pools=[["car", "van"]]) == (["hit"], [])


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("person", "Pedestrian"), ("traffic light", "Traffic_Light"), ("bicycle", "bike")],
)
def test_classes_are_mapped_by_name(ours, theirs):
    assert score([(ours, HERE)], [(theirs, HERE)]) == (["hit"], [])


def test_an_ignored_region_excuses_what_lies_inside_it_and_is_never_missed():
    region = Box(0, 0, 40, 40)
    found = [("car", HERE), ("person", HERE), ("car", AWAY)]
    assert score(found, [("", region, True)]) == (["ignored", "ignored", "false alarm"], [])
    assert score(found, [("car", region, True)]) == (["ignored", "false alarm", "false alarm"], [])


def test_what_the_labellers_did_not_look_for_is_no_false_alarm():
    assert score([("traffic light", HERE)], [], vocabulary=["car"]) == (["ignored"], [])


def test_a_van_found_as_a_car_is_no_mistake_but_as_a_person_it_is():
    assert score([("car", HERE), ("person", HERE)], [("Van", HERE)]) == (
        ["ignored", "false alarm"],
        [],
    )


def test_classes_that_were_not_asked_for_are_not_missed():
    assert score([], [("person", HERE), ("car", AWAY)], wanted=["car"]) == ([], ["car"])


def test_labels_that_share_no_class_with_the_model_are_refused():
    with pytest.raises(InvalidInputError, match="vehicle"):
        score([("car", HERE)], [("vehicle", HERE)], vocabulary=["vehicle"])


corner, side = st.integers(0, 20), st.integers(1, 15)
boxes = st.builds(lambda x, y, w, h: Box(x, y, x + w, y + h), corner, corner, side, side)
objects = st.lists(st.tuples(st.sampled_from(["car", "bus"]), boxes), max_size=8)


@given(objects, objects)
def test_every_label_is_hit_once_or_missed(detections, truths):
    outcomes, misses = score(detections, truths)
    assert outcomes.count("hit") + len(misses) == len(truths)
    assert outcomes.count("hit") + outcomes.count("false alarm") == len(detections)
    assert score(truths, truths) == (["hit"] * len(truths), [])
