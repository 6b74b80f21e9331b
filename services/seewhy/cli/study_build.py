"""Takes `seewhy study build` from files on disk to a study."""

import json
import re
from pathlib import Path

from seewhy.cli.detect_order import detection_options, saliency_options
from seewhy.cli.gaze_requests import names
from seewhy.cli.local_files import with_model_file
from seewhy.cli.output import print_table, say
from seewhy.cli.session import connect
from seewhy.cli.study_options import Detecting, Drawing
from seewhy.detection.labels.reading import read_labels
from seewhy.detection.labels.types import Labels
from seewhy.errors import InvalidInputError, LimitError
from seewhy.files.images import find_images
from seewhy.settings import load_settings
from seewhy.study.balance import set_counts
from seewhy.study.building import Order, build
from seewhy.study.folder import Layout, Study
from seewhy.study.services import Services

_VEHICLES = ["car", "bus", "truck"]
_HEADER = "set", "images", "hits", "misses", "false alarms", "counterfactuals", "changed"
_LOPSIDED = 0.75


def run_build(
    paths: list[Path],
    detecting: Detecting,
    drawing: Drawing,
    seed: int,
    out: Path,
    server: str | None,
    as_json: bool,
) -> None:
    classes = names(detecting.classes) or _VEHICLES
    layout = _layout(drawing, classes, seed)
    model, settings = with_model_file(detecting.model, server, load_settings())
    if len(images := find_images(paths)) > settings.max_job_images:
        raise LimitError(
            f"{len(images):,} images is past the limit of {settings.max_job_images:,}; "
            "give fewer, or raise SEEWHY_MAX_JOB_IMAGES"
        )
    labels = read_labels(detecting.labels, images, detecting.label_names)
    if len(labels) < len(images):
        say(f"note: {detecting.labels} does not cover {len(images) - len(labels)} of the images")
    faults = [str(fault) for fault in labels.values() if not isinstance(fault, Labels)]
    for fault in faults:
        say(f"error: {fault}")
    pools = detecting.pool or [",".join(classes)] * (len(classes) > 1)
    thresholds = detecting.nms_iou, detecting.match_iou
    detection = detection_options(
        model, classes, detecting.conf, detecting.size, pools, *thresholds, None
    )
    maps = detecting.method, detecting.layer, detecting.score, detecting.masks, detecting.hag_xai
    weights = Path(detecting.model)
    order = Order(
        {path: own for path, own in labels.items() if isinstance(own, Labels)},
        layout,
        detection,
        saliency_options(*maps, seed),
        weights.absolute() if weights.exists() else None,
    )
    with connect(server, ["detection"], settings) as session:
        study, pool = build(Services(session.client, session.wait, say), order, out)
    for line in [f"note: {copy}" for copy in pool.copies] + [f"error: {f}" for f in pool.faults]:
        say(line)
    _present(study, as_json)
    if faults or pool.faults:
        say("The study was built without the images that failed.")
        raise SystemExit(2)


def _layout(drawing: Drawing, classes: list[str], seed: int) -> Layout:
    if not (
        size := re.fullmatch(r"\s*([1-9]\d{1,3})\s*[xX×,]\s*([1-9]\d{1,3})\s*", drawing.image_size)
    ):
        raise InvalidInputError("--image-size takes WIDTHxHEIGHT, each from 10 to 9999")
    if not 0 < drawing.tolerance <= 1:
        raise InvalidInputError("--tolerance must be above 0 and at most 1, such as 0.1")
    if not 0 <= drawing.changed_share <= 1:
        raise InvalidInputError("--changed-share must be from 0 to 1, such as 0.5")
    are_vehicles = {name.lower() for name in classes} == set(_VEHICLES)
    return Layout(
        images_per_set=drawing.images_per_set,
        balance=drawing.tolerance if drawing.balance else None,
        image_size=(int(size[1]), int(size[2])),
        changed_share=None if drawing.any_block else drawing.changed_share,
        participants=drawing.participants,
        targets=drawing.targets or ("vehicle" if are_vehicles else " or ".join(classes)),
        seed=seed,
    )


def _present(study: Study, as_json: bool) -> None:
    if as_json:
        print(json.dumps(study.record.model_dump(mode="json"), indent=2))
    else:
        print_table(_HEADER, set_counts(study))
    changes = [stimulus.variant.changed for stimulus in study.record.stimuli if stimulus.variant]
    if changes and (same := max(map(changes.count, (True, False))) / len(changes)) > _LOPSIDED:
        say(f"note: always giving one answer scores {same:.0%} in the counterfactual task")
    say(f"Built {study.record.id} in {study.folder}")
