"""How true to the detector people's attention is, beside the maps: areas under deletion curves."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from google.protobuf.json_format import ParseDict

from seewhy.errors import InvalidInputError
from seewhy.map_messages import placed_map
from seewhy.study.design import CONDITIONS, TESTS, TIMES
from seewhy.study.folder import Study
from seewhy.study.options import Options
from seewhy.study.participants import Exclusion
from seewhy.study.services import Services
from seewhy.v1 import detection_pb2 as pb
from seewhy.v1.gaze_results_pb2 import AttentionMap

SALIENCY = "saliency"
_BASELINES = {"random": "random", "box-gaussian": "box_gaussian"}
_CELLS = {" ".join(cell): cell for cell in product(TESTS, CONDITIONS, TIMES)}


@dataclass(frozen=True)
class Faithfulness:
    areas: pd.DataFrame  # a row for each image, condition and time
    curves: dict[str, list[float]]  # the mean curve of each task's gaze, the maps and the baselines


def check_detector(services: Services, study: Study, options: Options) -> None:
    """Fail now, and not after the gaze models, unless the study's own weights are at hand."""
    recorded, request = study.record.detector, _request(study, options)
    picture = study.picture(study.record.stimuli[0].name, "plain")
    try:
        image = pb.Image(data=picture.read_bytes())
    except OSError as error:
        raise InvalidInputError(f"cannot read {picture}: {error.strerror}; restore it") from None
    trial = pb.DetectRequest(images=[image], detection=request.detection)
    if services.client.detection.Detect(trial).provenance.model_sha256 != recorded.sha256:
        raise InvalidInputError(
            f"{request.detection.model} is not the file that the study was built with "
            f"(SHA-256 {recorded.sha256[:12]}…)"
        )


def measure_faithfulness(
    services: Services,
    study: Study,
    attention: Sequence[AttentionMap],
    options: Options,
    exclusions: list[Exclusion],
) -> Faithfulness:
    request, sets = _request(study, options), defaultdict[str, dict[str, str]](dict)
    files: dict[str, Path | bytes] = {}
    for each in attention:
        stimulus = study.stimuli[each.levels["stimulus"]]
        cell = " ".join(each.levels[name] for name in ("task", "condition", "time"))
        files[stimulus.name] = study.picture(stimulus.name, "plain")
        ParseDict(stimulus.labels, request.labels[stimulus.name])
        sets[cell][stimulus.name] = f"{stimulus.name} {cell}.npy"
        grid = placed_map(each.map).render(stimulus.width, stimulus.height, _grid(each))
        np.save(buffer := BytesIO(), grid)
        files[sets[cell][stimulus.name]] = buffer.getvalue()
    request.map_sets.extend(pb.MapSet(name=cell, files=own) for cell, own in sets.items())
    services.tell(f"Deleting pixels in the order of {len(attention)} attention maps…")
    start, kinds = services.client.detection.StartFaithfulness, pb.FaithfulnessResponse
    _, images = services.job(start, request, list(files.items()), kinds, pb.ImageFaithfulness)

    rows, curves = [], defaultdict(list)
    for image in sorted(images, key=lambda image: image.name):
        if not image.target_count:
            reason = image.error.message or "has no hit, so there is no confidence to follow"
            exclusions.append(Exclusion(image.name, "faithfulness", reason))
            continue
        shared, own = {}, defaultdict[tuple[str, ...], dict[str, float]](dict)
        for scored in image.maps:
            curve, source = scored.curves[0], _BASELINES.get(scored.map, SALIENCY)
            if cell_levels := _CELLS.get(scored.map):
                source = f"{cell_levels[0]}_faithfulness"
                own[cell_levels[1:]][source] = curve.area
            else:
                shared[source] = curve.area
            curves[source].append(np.array(curve.confidences) / image.intact_confidence)
        for condition, time in product(CONDITIONS, TIMES):
            labels = {"image": image.name, "condition": condition, "time": time}
            rows.append(labels | own[condition, time] | shared)
    numbers = [*(f"{task}_faithfulness" for task in TESTS), SALIENCY, *_BASELINES.values()]
    areas = pd.DataFrame(rows, columns=["image", "condition", "time", *numbers])
    means = {name: np.mean(curves[name], axis=0).tolist() for name in numbers if name in curves}
    return Faithfulness(areas.astype(dict.fromkeys(numbers, float)), means)


def _grid(attention: AttentionMap) -> tuple[int, int]:
    """As fine as the map's own, and in the image's proportions."""
    width = max(attention.map.width, 128)
    return width, max(round(width * attention.size.height / attention.size.width), 1)


def _request(study: Study, options: Options) -> pb.StartFaithfulnessRequest:
    recorded = study.record.detector
    detection = ParseDict(recorded.detection, pb.DetectionOptions())
    detection.model = options.model or detection.model
    budget = pb.CurveKind.Budget.Value(f"BUDGET_{options.budget.name}")
    asked = pb.FaithfulnessOptions(
        saliency=[ParseDict(recorded.saliency, pb.SaliencyOptions())],
        curves=[pb.CurveKind(test=pb.CurveKind.TEST_DELETION, budget=budget)],
        steps=options.steps,
        seed=options.seed,
    )
    return pb.StartFaithfulnessRequest(detection=detection, faithfulness=asked)
