"""How faithful the default map is, on the images not used to choose it, and what mends misses."""

from benchmarks.faithfulness import CONFIDENCE, IMAGES, SIZE, VEHICLES, WEIGHTS
from benchmarks.report import SHARED, is_short, row
from seewhy.client import unpack
from seewhy.detection.choices import Budget, CurveTest
from seewhy.detection.labels.reading import read_labels
from seewhy.detection.wire import curve_kind, labels_message
from seewhy.settings import Settings
from seewhy.stack import embedded
from seewhy.v1 import detection_pb2 as pb

DETECTION = pb.DetectionOptions(
    model="yolov5n",
    classes=VEHICLES,
    min_confidence=CONFIDENCE,
    size=SIZE,
    pools=[{"classes": VEHICLES}],
)


def order(client, paths):
    labels = read_labels(SHARED / "data/driving/labels", paths, None)
    return {
        "upload": client.upload([(path.name, path) for path in paths]),
        "labels": {path.name: labels_message(found) for path, found in labels.items()},
        "detection": DETECTION,
    }


def default_map(client, paths, steps):
    options = {"curves": [curve_kind(test, Budget.BOX) for test in CurveTest], "steps": steps}
    request = pb.StartFaithfulnessRequest(faithfulness=options, **order(client, paths))
    done = client.wait(client.detection.StartFaithfulness(request).name)
    response = unpack(done.response, pb.FaithfulnessResponse)
    print(f"{response.image_count - response.no_target_count} held-out images with a hit")
    for test in CurveTest:
        kind = curve_kind(test, Budget.BOX)
        areas = {each.map: each.area for each in response.curves if each.kind == kind}
        for name, area in areas.items():
            row(f"{test}: {name} [{area.low:.3f}, {area.high:.3f}]", area.value)
        target = {"at_least": 1} if test is CurveTest.INSERTION else {"at_most": 0.5}
        ratio = areas["default"].value / (areas["fullgrad-cam++"].value or float("nan"))
        row("  default over FullGrad-CAM++", ratio, "×", **target)


def misses(client, paths, most):
    request = pb.StartAuditRequest(max_explained=most, **order(client, paths))
    done = client.wait(client.detection.StartAudit(request).name)
    response = unpack(done.response, pb.AuditResponse)
    with_cause = sum(each.count for each in response.causes if each.cause)
    row("Misses with no cause", response.summary.miss_count - with_cause, at_most=0)
    for what, tried in ("Near misses", response.near_misses), ("All misses", response.all_misses):
        share = tried.recovered_count / max(tried.tried_count, 1)
        target = {"at_least": 0.5} if what == "Near misses" else {}
        row(f"{what} recovered, {tried.recovered_count} of {tried.tried_count}", share, **target)
        row(f"  p against the {tried.random_count} by random changes", tried.p, at_most=0.05)


def main():
    short = is_short()
    with embedded(["detection"], Settings(model_dir=WEIGHTS.parent)) as client:
        # The default map's settings were chosen on the images at even places.
        default_map(client, IMAGES[1:6:4] if short else IMAGES[1::2], 5 if short else 100)
        misses(client, IMAGES[1:2] if short else IMAGES, 1 if short else 10_000)


if __name__ == "__main__":
    main()
