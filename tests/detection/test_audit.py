import numpy as np
import pytest

from seewhy.detection.audit.auditor import audit_image
from seewhy.detection.audit.causes import diagnose
from seewhy.detection.audit.changes import Change
from seewhy.detection.audit.slices import Objects, weak_spots
from seewhy.detection.intervals import mean_of, share_of
from seewhy.detection.labels.reading import read_labels
from seewhy.detection.labels.types import Box, LabelledBox, Labels
from seewhy.detection.matching import Outcome
from seewhy.detection.perturbation import noise_like, replaced
from seewhy.detection.types import Findings
from seewhy.files.images import read_image
from seewhy.map_messages import corners_of, placed_map
from seewhy.numerics.boxes import iou
from seewhy.numerics.maps import blur
from seewhy.v1 import detection_pb2 as pb

VEHICLES = ["car", "bus", "truck"]
CAR, PERSON = 2, 0
LABEL = LabelledBox("car", Box(0, 0, 100, 100))


@pytest.fixture(scope="module")
def explainer(make):
    return make(classes=VEHICLES, pools=[VEHICLES], size=320, min_confidence=0.4)


def pixels_of(region, shape):
    left, top, right, bottom = map(round, corners_of(region.extent))
    where = np.zeros(shape[:2], bool)
    where[top:bottom, left:right] = placed_map(region).values > 0.5
    return where


@pytest.mark.parametrize(
    ("candidates", "cause", "is_near"),
    [
        ([], "NO_CANDIDATE", False),
        ([(15, CAR, 0.9)], "NO_CANDIDATE", False),
        ([(100, CAR, 0.05)], "LOW_SCORE", False),
        ([(100, CAR, 0.3), (40, CAR, 0.9)], "LOW_SCORE", True),
        ([(100, CAR, 0.05), (40, CAR, 0.9)], "POOR_BOX", False),
        ([(100, CAR, 0.3), (100, PERSON, 0.9)], "WRONG_CLASS", False),
        ([(60, CAR, 0.5), (100, PERSON, 0.9)], "SUPPRESSED", False),
    ],
)
def test_each_cause(explainer, candidates, cause, is_near):
    widths, classes, confidences = np.reshape(candidates, (-1, 3)).T
    boxes = np.array([(0, 0, width, 100) for width in widths]).reshape(-1, 4)
    found = diagnose(
        explainer, Findings(boxes, classes.astype(int), confidences, confidences), LABEL
    )
    assert (pb.MissDiagnosis.Cause.Name(found.cause), found.is_near) == (f"CAUSE_{cause}", is_near)


def test_a_reported_remedy_makes_a_hit_when_applied_afresh(explainer, driving):
    path, remedies = driving / "images/b1cd1e94-26dd524f.jpg", []
    pixels, labels = read_image(path), read_labels(driving / "labels", [path], None)[path]
    audit = audit_image(explainer, pixels, labels)
    for item, audited in zip(audit.image.objects, audit.objects, strict=True):
        assert bool(audited.miss.cause) == (item.outcome == pb.DetectedObject.OUTCOME_MISS)
        if not audited.miss.HasField("remedy"):
            continue
        remedies.append(remedy := audited.miss.remedy)
        assert abs(remedy.exposure) <= 0.5
        assert (
            0.799 < min(remedy.contrast, remedy.scale) <= max(remedy.contrast, remedy.scale) <= 1.25
        )
        assert remedy.blurred_share <= 0.2001
        where = pixels_of(remedy.blurred, pixels.shape) if remedy.blurred_share else None
        change = Change(remedy.exposure / 0.5, np.log(remedy.contrast) / np.log(1.25), where=where)
        changed = change.apply(pixels, blur(pixels, remedy.blur_sigma or 1))
        again = explainer.varied(size=round(320 * remedy.scale)).detect(changed, labels).objects
        hits = [each for each in again if each.outcome is Outcome.HIT]
        assert any(abs(hit.confidence - remedy.confidence) < 0.01 for hit in hits)
        assert (
            iou(np.array([corners_of(item.box)]), np.array([hit.box for hit in hits])).max() >= 0.5
        )
        assert audited.miss.candidate.map.values
    assert any(remedy.blurred_share for remedy in remedies)


def test_noise_on_a_false_alarms_region_ends_it(explainer, street):
    audit = audit_image(explainer, street, Labels([]))
    assert len(audit.objects) >= 2
    for item, audited in zip(audit.image.objects, audit.objects, strict=True):
        where = pixels_of(audited.false_alarm.region, street.shape)
        left = explainer.detect(replaced(where, street, noise_like(street, 0))).objects
        boxes = np.array([each.box for each in left]).reshape(-1, 4)
        assert (iou(np.array([corners_of(item.box)]), boxes) <= 0.3).all()
    assert np.median([audited.false_alarm.region_share for audited in audit.objects]) < 0.25


def simulated_objects(seed, weakness):
    """Images differ in difficulty, and dark objects at the left may be harder still."""
    random, images = np.random.default_rng(seed), np.arange(1200) // 8
    levels = {
        "brightness": random.choice(["dark", "dim", "bright"], 150)[images],
        "position": random.choice(["left", "right"], 1200),
        "size": random.choice(["small", "large"], 1200),
    }
    is_weak = (levels["brightness"] == "dark") & (levels["position"] == "left")
    is_hit = random.random(1200) < random.uniform(0.4, 1, 150)[images] - weakness * is_weak
    outcomes = np.where(is_hit, pb.DetectedObject.OUTCOME_HIT, pb.DetectedObject.OUTCOME_MISS)
    return Objects(images, outcomes, levels)


def test_a_planted_weak_spot_is_found_and_put_in_words():
    first, *others = weak_spots(simulated_objects(0, 0.45), 0)
    assert (dict(first.levels), first.is_confirmed) == (
        {"brightness": "dark", "position": "left"},
        True,
    )
    assert "of dark objects at the image's left, against" in first.sentence
    assert not any(spot.is_confirmed for spot in others)


def test_chance_alone_seldom_confirms_a_weak_spot():
    runs = (weak_spots(simulated_objects(seed, 0), seed) for seed in range(100))
    assert sum(any(spot.is_confirmed for spot in spots) for spots in runs) <= 5


def test_intervals_cover_the_truth_when_objects_share_an_image():
    random, images = np.random.default_rng(0), np.arange(300) // 10
    chances = random.beta(2, 2, (400, 30))
    shares = [share_of(random.random(300) < each[images], images) for each in chances]
    for estimates in shares, [*map(mean_of, chances)]:
        assert 0.92 < np.mean([each.low < 0.5 < each.high for each in estimates]) < 0.98
